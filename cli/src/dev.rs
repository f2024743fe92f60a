//! `perks dev`: the Lambdas' routers and workers, in one process on loopback.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use axum::extract::Request;
use axum::http::header::AUTHORIZATION;
use axum::serve::ListenerExt;
use chrono_tz::Tz;
use perks_api::AppUser;
use perks_core::keys::{self, KeyIn, Role};
use perks_core::schema::{self, Zone};
use perks_core::time::Moment;
use perks_core::{Call, Db, Jobs, settings, test_clock};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::clock;
use crate::postgres::Postgres;
use crate::providers::{self, Providers};
use crate::workers::LocalDispatch;

const CONNECTIONS: usize = 20;

#[derive(clap::Args, Default)]
#[command(after_help = providers::HELP)]
pub struct Args {
    /// 0 takes any free port
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Keep the private database in this folder; without it, nothing is kept
    #[arg(long, value_name = "DIR", conflicts_with = "database_url")]
    data: Option<PathBuf>,
    /// Use this PostgreSQL instead of a private one
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// The business time zone, such as Asia/Seoul [default: the stored one, or UTC]
    #[arg(long, value_name = "TZ", value_parser = perks_core::time::zone)]
    time_zone: Option<Tz>,
    /// Replace the stored time zone with --time-zone; this changes when days and months begin
    #[arg(long, requires = "time_zone")]
    change_time_zone: bool,
    /// Stop the private database's clock at this time; `perks clock` moves it
    #[arg(long, value_name = "TIME", conflicts_with_all = ["data", "database_url"])]
    test_clock: Option<Moment>,
    /// Print {"url", "key", "database_url"} as the first line, once ready
    #[arg(long)]
    json: bool,
    /// On /v1/me, take the bearer token as the user's id; there is no gateway here to verify a JWT
    #[arg(long)]
    trust_app_tokens: bool,
}

async fn migrate(db: &Db, call: &Call, args: &Args) -> Result<()> {
    let zone = match args.time_zone {
        None => Zone::Stored,
        Some(zone) if args.change_time_zone => Zone::Change(zone),
        Some(zone) => Zone::Expect(zone),
    };
    match schema::migrate(db, call, zone).await {
        Err(error) if error.code() == "time_zone_differs" => {
            bail!("{error}; leave out --time-zone, or add --change-time-zone to change it")
        }
        outcome => outcome.and(schema::check(db).await).context("cannot prepare the database"),
    }
}

/// A running stack. Dropping it stops its private database.
pub struct Stack {
    pub url: String,
    pub key: String,
    pub database_url: String,
    pub db: Db,
    _postgres: Option<Postgres>,
}

impl Stack {
    /// On a test clock, and with no provider.
    pub async fn standing_at(time: Moment, zone: Tz) -> Result<Self> {
        let args = Args { time_zone: Some(zone), test_clock: Some(time), ..Args::default() };
        Self::start(&args, Providers::default()).await
    }

    async fn start(args: &Args, providers: Providers) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await.with_context(|| {
                format!("cannot listen on port {}; choose another with --port", args.port)
            })?;
        let url = format!("http://{}", listener.local_addr()?);
        let (database_url, postgres) = match &args.database_url {
            Some(url) => (url.clone(), None),
            None => {
                let postgres = Postgres::start(args.data.as_deref(), "").await?;
                (postgres.url("postgres"), Some(postgres))
            }
        };
        let db = Db::from_url(&database_url, CONNECTIONS)?;
        let call = Call::by("perks dev");
        migrate(&db, &call, args).await?;
        settings::record_provider_keys(
            &db,
            providers.stripe.is_some(),
            providers.revenuecat.is_some(),
        )
        .await?;
        let zone = settings::get(&db).await?.time_zone;
        let test_clock_time = args.test_clock.map(|time| time.start(zone));
        if let Some(time) = test_clock_time {
            test_clock::install(&db, time).await?;
        }

        // Secrets are stored hashed, so each start needs a key of its own to show.
        let name =
            format!("dev-{:08x}", rand::random::<u32>()).parse().map_err(anyhow::Error::msg)?;
        let key = keys::create(&db, &call, KeyIn { name, role: Role::Owner, limits: None })
            .await?
            .reply()?
            .key;

        let secrets = axum::Extension(providers.secrets.clone());
        let local = LocalDispatch::start(
            Db::from_url(&database_url, CONNECTIONS)?,
            providers,
            zone,
            test_clock_time,
        )
        .await?;
        let mut router = crate::router(Jobs::new(db.clone(), local.clone())).layer(secrets);
        if test_clock_time.is_some() {
            router = router.merge(clock::start(db.clone(), local));
        }
        if args.trust_app_tokens {
            router = router.layer(axum::middleware::map_request(trust_token));
        }
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { url, key, database_url, db, _postgres: postgres })
    }
}

async fn trust_token(mut request: Request) -> Request {
    let header = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok());
    if let Some(user) = header.and_then(|header| header.strip_prefix("Bearer ")?.parse().ok()) {
        request.extensions_mut().insert(AppUser(user));
    }
    request
}

pub async fn run(args: Args) -> Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).init();
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let stack = Stack::start(&args, Providers::from_env()?).await?;
    let Stack { url, key, database_url, db, .. } = &stack;
    if args.json {
        println!("{}", json!({ "url": url, "key": key, "database_url": database_url }));
    } else {
        let zone = settings::get(db).await?.time_zone;
        println!("Perks is running, in the time zone {zone}. Ctrl-C stops it.\n");
        println!("  export PERKS_URL={url}\n  export PERKS_KEY={key}\n");
        println!("  Console        {url}/console  (sign in with the key)");
        println!("  API reference  {url}/openapi.json");
        if let Some(time) = args.test_clock {
            println!("  Test clock     {time}  (move it with `perks clock`)");
        }
        if args.database_url.is_none() {
            let kept = if args.data.is_some() { "" } else { "  (not kept: use --data DIR)" };
            println!("  Database       {database_url}{kept}");
        }
    }
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}
