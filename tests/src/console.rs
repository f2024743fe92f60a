//! A signed-in visitor to the console, with no browser.

use axum::http::Request;

use super::world::{Answer, World, text};

#[derive(Clone)]
pub struct Session {
    pub world: World,
    pub cookie: String,
}

/// The value of the first hidden field of this name.
pub fn hidden(page: &str, name: &str) -> String {
    let after = page
        .split(&format!(r#"name="{name}" value=""#))
        .nth(1)
        .unwrap_or_else(|| panic!("no {name} in {page}"));
    after.split('"').next().unwrap().to_owned()
}

/// A form with a file, and its content type.
pub fn multipart(fields: &[(&str, &str)], file: &[u8]) -> (Vec<u8>, &'static str) {
    let field = |(name, value): &(&str, &str)| {
        format!("--X\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let head = fields.iter().map(field).collect::<String>()
        + "--X\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\n\r\n";
    ([head.as_bytes(), file, b"\r\n--X--\r\n"].concat(), "multipart/form-data; boundary=X")
}

impl Session {
    pub async fn of(world: &World) -> Self {
        let answer =
            world.send(Request::post("/console/sign-in"), format!("key={}", world.key)).await;
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(
            ["HttpOnly", "Secure", "SameSite=Lax"].iter().all(|flag| cookie.contains(flag))
                && !cookie.contains(&world.key)
        );
        Self { world: world.clone(), cookie: cookie.split(';').next().unwrap().to_owned() }
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.world.send(Request::get(path).header("cookie", &self.cookie), "").await
    }

    pub async fn page(&self, path: &str) -> String {
        text(&self.get(path).await.ok())
    }

    /// The fields that make a form this session's, and new.
    pub async fn tokens(&self) -> String {
        let page = self.page("/console/log").await;
        format!("token={}&once={}", hidden(&page, "token"), hidden(&page, "once"))
    }

    pub async fn send(&self, path: &str, form: &str) -> Answer {
        self.world.send(Request::post(path).header("cookie", &self.cookie), form).await
    }

    pub async fn post(&self, path: &str, form: &str) -> Answer {
        self.send(path, &format!("{form}&{}", self.tokens().await)).await
    }

    pub async fn upload(&self, choices: &[(&str, &str)], content: &str) -> Answer {
        let token = hidden(&self.page("/console/files").await, "token");
        let fields = [&[("token", &*token), ("do", "upload")], choices].concat();
        let (body, kind) = multipart(&fields, content.as_bytes());
        let request = Request::post("/console/files")
            .header("cookie", &self.cookie)
            .header("content-type", kind);
        self.world.send(request, String::from_utf8(body).unwrap()).await
    }
}

#[track_caller]
pub fn assert_says(page: &str, words: &[&str]) {
    for words in words {
        assert!(page.contains(words), "no {words} in {page}");
    }
}
