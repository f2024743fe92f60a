//! The flags that say how a file is to be read.

use chrono_tz::Tz;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use perks_core::values::Currency;
use perks_files::{Amounts, HiddenRows, Options, Translation};

#[derive(Clone, clap::Args)]
pub struct FileOptions {
    /// Take a field from a column of another name
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = pair)]
    map: Vec<(String, String)>,
    /// Give a field one value in every row
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
    /// Do not read this field's column
    #[arg(long, value_name = "FIELD")]
    ignore: Vec<String>,
    /// Read a cell as another value, such as status:succeeded=PAID; the value skip leaves the row out
    #[arg(long = "value", value_name = "FIELD:CELL=VALUE")]
    values: Vec<Translation>,
    /// The encoding of a CSV file that is not UTF-8, such as cp949
    #[arg(long)]
    encoding: Option<String>,
    /// The format of dates that do not start with the year, such as %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    date_format: Option<String>,
    /// The time zone to use when neither a cell nor its heading names one [default: the business time zone]
    #[arg(long, value_name = "TZ", value_parser = perks_core::time::zone)]
    time_zone: Option<Tz>,
    /// The currency for payments that have none in the file, such as USD
    #[arg(long, value_name = "CODE")]
    currency: Option<Currency>,
    /// Whether 48 beside USD is 48 dollars (major) or 48 cents (minor)
    #[arg(long, value_parser = PossibleValuesParser::new(["major", "minor"]).try_map(|word| word.parse::<Amounts>()))]
    amounts: Option<Amounts>,
    /// The sheet to read, if several sheets have data
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// What to do with a workbook's hidden or filtered rows
    #[arg(long, value_parser = PossibleValuesParser::new(["include", "skip"]).try_map(|word| word.parse::<HiddenRows>()))]
    hidden_rows: Option<HiddenRows>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (field, value) = text.split_once('=').ok_or("must have an equals sign")?;
    Ok((field.trim().to_owned(), value.to_owned()))
}

impl From<FileOptions> for Options {
    fn from(flags: FileOptions) -> Self {
        Self {
            map: flags.map,
            set: flags.set,
            ignore: flags.ignore,
            values: flags.values,
            encoding: flags.encoding,
            date_format: flags.date_format,
            time_zone: flags.time_zone,
            currency: flags.currency,
            amounts: flags.amounts,
            sheet: flags.sheet,
            hidden_rows: flags.hidden_rows,
            now: Some(chrono::Utc::now()),
        }
    }
}
