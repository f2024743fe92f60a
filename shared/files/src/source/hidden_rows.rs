//! The rows that a filter or a person has hidden, which the workbook reader does not report.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Read, Seek};

use calamine::XlsxError;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

/// The numbers of the hidden rows, by the name of their sheet.
pub fn by_sheet<R: Read + Seek>(
    archive: &mut ZipArchive<R>,
) -> Result<HashMap<String, HashSet<u64>>, XlsxError> {
    let (mut paths, mut sheets) = (HashMap::new(), Vec::new());
    for_each(archive, "xl/_rels/workbook.xml.rels", "Relationship", |link| {
        paths.extend(attribute(link, "Id").zip(attribute(link, "Target")));
    })?;
    for_each(archive, "xl/workbook.xml", "sheet", |sheet| {
        sheets.extend(
            attribute(sheet, "name").zip(attribute(sheet, "id").and_then(|id| paths.remove(&id))),
        );
    })?;

    let hidden_in = |(name, path): (String, String)| {
        let path = path.strip_prefix('/').map_or_else(|| format!("xl/{path}"), String::from);
        let (mut number, mut hidden) = (0_u64, HashSet::new());
        for_each(archive, &path, "row", |row| {
            number = attribute(row, "r")
                .and_then(|stated| stated.parse().ok())
                .unwrap_or(number.saturating_add(1));
            if matches!(attribute(row, "hidden").as_deref(), Some("1" | "true")) {
                hidden.insert(number);
            }
        })?;
        Ok((name, hidden))
    };
    sheets.into_iter().map(hidden_in).collect()
}

/// Visits the elements of one name in one file of the archive.
fn for_each<R: Read + Seek>(
    archive: &mut ZipArchive<R>,
    path: &str,
    name: &str,
    mut visit: impl FnMut(&BytesStart),
) -> Result<(), XlsxError> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(archive.by_name(path)?));
    let mut buffer = Vec::new();
    loop {
        match xml.read_event_into(&mut buffer).map_err(io::Error::other)? {
            Event::Start(element) | Event::Empty(element)
                if element.local_name().as_ref() == name =>
            {
                visit(&element);
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found =
        element.attributes().flatten().find(|found| found.key.local_name().as_ref() == name)?;
    quick_xml::escape::unescape(&found.value).ok().map(String::from)
}
