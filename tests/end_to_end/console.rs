//! What the console enforces on the server, whatever a browser does.

use axum::http::Request;
use perks_tests::console::{Session, hidden};
use perks_tests::sources::found_in;
use perks_tests::world::{World, race, text};
use serde_json::json;

const GIVE: (&str, &str) = ("/console/user?id=ann", "do=give&size=7&unit=days&reason=sorry");

#[tokio::test]
async fn a_session_ends_with_its_key_its_hours_or_a_sign_out() {
    let world = World::new().await;
    let service = world.with_role("service").await;
    assert_eq!(
        world.send(Request::post("/console/sign-in"), format!("key={}", service.key)).await.status,
        401
    );
    let (revoked, left, stale) = (
        Session::of(&world.with_role("viewer").await).await,
        Session::of(&world).await,
        Session::of(&world).await,
    );
    assert!(
        revoked.get("/console").await.headers["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("default-src 'none'")
    );

    world.post("/v1/admin/keys/3/revoke", json!({})).await.ok();
    left.post("/console/sign-out", "").await;
    for session in [revoked, left] {
        assert_eq!(session.get("/console").await.headers["location"], "/console/sign-in");
    }
    stale.page("/console").await;
    world.set_time("2027-01-01 12:00").await;
    assert_eq!(stale.get("/console").await.status, 303);
}

#[tokio::test]
async fn a_form_from_elsewhere_is_refused() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    let (victim, other) = (Session::of(&world).await, Session::of(&world).await);
    for tokens in [String::new(), other.tokens().await] {
        assert_eq!(victim.send(GIVE.0, &format!("{}&{tokens}", GIVE.1)).await.status, 403);
    }
    let cross_site = Request::post("/console/sign-in").header("sec-fetch-site", "cross-site");
    assert_eq!(world.send(cross_site, format!("key={}", world.key)).await.status, 401);
    assert_eq!(world.tier("ann").await["tier"], "free");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_double_click_does_a_thing_once_and_a_refusal_keeps_what_was_typed() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    let session = Session::of(&world).await;
    let form = format!("{}&{}", GIVE.1, session.tokens().await);
    let clicks = race((0..5).map(|_| {
        let (session, form) = (session.clone(), form.clone());
        async move { session.send(GIVE.0, &form).await.status }
    }))
    .await;
    assert_eq!((clicks, world.count("SELECT count(*) FROM perks.gifts").await), (vec![303; 5], 1));

    let refused =
        text(&session.post(GIVE.0, "do=give&size=0&unit=days&reason=a+long+story").await.body);
    assert!(
        refused.contains("How much: must be a whole number")
            && refused.contains(r#"value="a long story""#)
    );
}

#[tokio::test]
async fn a_form_whose_commit_was_cut_off_is_offered_again_as_the_same_form() {
    let (world, proxy) = perks_tests::proxy::behind_a_proxy().await;
    world.user("ann", json!({})).await;
    let session = Session::of(&world).await;
    let form = format!("{}&{}", GIVE.1, session.tokens().await);
    proxy.link.cuts_after_commit.store(1, std::sync::atomic::Ordering::SeqCst);
    let page = text(&session.send(GIVE.0, &form).await.body);
    let offered = page.split("<main").nth(1).unwrap();
    let again = ["do", "size", "unit", "reason", "token", "once"]
        .map(|name| format!("{name}={}", hidden(offered, name)));
    assert_eq!(session.send(GIVE.0, &again.join("&")).await.status, 303);
    assert_eq!(world.count("SELECT count(*) FROM perks.gifts").await, 1);
}

#[tokio::test]
async fn no_form_obeys_a_viewer_and_only_an_owner_reaches_keys() {
    let world = World::new().await;
    let code = world.codes(json!({})).await.remove(0);
    let viewer = Session::of(&world.with_role("viewer").await).await;
    let operator = Session::of(&world.with_role("operator").await).await;
    let logged = world.count("SELECT count(*) FROM perks.admin_log").await;
    let pages = found_in("shared/console/src/lib.rs", r#""(/console[^"]*)",\s*page!\([\w:]+,"#);
    assert!(pages.len() >= 11);
    for page in pages {
        let answer = viewer
            .post(&page.replace("{id}", "1"), &format!("do=revoke&code={code}&reason=r"))
            .await;
        assert_eq!(answer.status, 403, "{page}");
    }
    assert_eq!(
        operator.post("/console/settings", "do=create&name=mine&role=owner").await.status,
        403
    );
    assert_eq!(world.count("SELECT count(*) FROM perks.admin_log").await, logged);
    let printed = viewer.page("/console/download/file?what=codes&id=1&number=1&format=csv").await;
    assert!(printed.contains("UNUSED") && !printed.contains("FALL"));
}

#[tokio::test]
async fn an_upload_past_its_limit_is_refused_naming_the_command() {
    let world = World::new().await;
    let session = Session::of(&world).await;
    for rows in ["a\n".repeat(200_001), "a".repeat(4_200_000)] {
        let answer = session.upload(&[("kind", "users")], &format!("user_id\n{rows}")).await;
        assert!(answer.status == 422 && text(&answer.body).contains("perks import"));
    }
    assert_eq!(world.count("SELECT count(*) FROM perks.users").await, 0);
}

#[tokio::test]
async fn a_large_download_comes_whole_in_numbered_parts_or_says_that_it_cannot() {
    let world = World::new().await;
    world.payers(27_000).await;
    world.campaign(json!({})).await;
    let chunks = world.produce().await;
    let session = Session::of(&world).await;
    let link = |page: &str, before: &str| {
        Some(page.split(before).nth(1)?.split('"').next()?.replace("&amp;", "&"))
    };

    let mut next = link(
        &session.page("/console/download?what=grants&id=1&status=PENDING").await,
        "data-load=\"",
    );
    let (mut files, mut users) = (Vec::new(), std::collections::HashSet::new());
    while let Some(part) = next {
        let part = session.page(&part).await;
        files.push(link(&part, r#"class="button" href=""#).unwrap());
        users.extend(session.page(files.last().unwrap()).await.lines().skip(1).map(String::from));
        next = link(&part, "data-load=\"");
    }
    assert_eq!((files.len(), users.len()), (2, 27_000));
    assert_eq!(
        world.count("SELECT count(*) FROM perks.admin_log WHERE action = 'export'").await,
        2
    );

    world.deliver([chunks[0]]).await;
    assert!(
        text(&session.get(&files[0]).await.body)
            .contains("has changed since the parts were listed")
    );
}
