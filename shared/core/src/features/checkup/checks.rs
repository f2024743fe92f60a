//! What a checkup checks, and what to do when a check fails.

use strum::VariantArray;

use crate::access::Connector;
use crate::job::Worker;
use crate::settings::Settings;

/// The functions that a schedule may invoke.
pub(super) const SCHEDULED_WORKERS: [Worker; 3] =
    [Worker::GrantProducer, Worker::ExpirySweep, Worker::LedgerMigration];

/// It displays as its name in the API.
#[derive(Clone, Copy, strum::Display)]
pub(super) enum Check {
    #[strum(to_string = "database.history")]
    History,
    #[strum(to_string = "database.idle_sessions")]
    IdleSessions,
    #[strum(to_string = "database.settings")]
    SessionSettings,
    #[strum(to_string = "database.search")]
    SearchIndex,
    #[strum(to_string = "queue.{0}")]
    Queue(Worker),
    #[strum(to_string = "queue.courier")]
    CourierQueue,
    #[strum(to_string = "courier.internet")]
    Internet,
    #[strum(to_string = "courier.{0}")]
    Provider(Connector),
    #[strum(to_string = "schedule.{0}")]
    Schedule(Worker),
}

pub(super) fn providers_with_keys(settings: &Settings) -> impl Iterator<Item = Connector> + use<> {
    [
        (settings.has_stripe_key, Connector::Stripe),
        (settings.has_revenuecat_key, Connector::RevenueCat),
    ]
    .into_iter()
    .filter_map(|(has_key, connector)| has_key.then_some(connector))
}

impl Check {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::History, Self::IdleSessions, Self::SessionSettings, Self::SearchIndex]
            .into_iter()
            .chain(Worker::VARIANTS.iter().copied().map(Self::Queue))
            .chain([Self::CourierQueue, Self::Internet])
            .chain([Connector::Stripe, Connector::RevenueCat].map(Self::Provider))
            .chain(SCHEDULED_WORKERS.map(Self::Schedule))
    }

    /// The check that must pass before this one's probe is even sent.
    pub fn prerequisite(self) -> Option<Self> {
        match self {
            Self::Queue(Worker::GrantConsumer) => Some(Self::Queue(Worker::GrantProducer)),
            Self::CourierQueue => Some(Self::Queue(Worker::ExpirySweep)),
            Self::Internet => Some(Self::Queue(Worker::EventRelay)),
            Self::Provider(_) => Some(Self::CourierQueue),
            _ => None,
        }
    }

    /// What is true if it passes.
    pub fn claim(self) -> String {
        match self {
            Self::History => "The functions' database role cannot change history".into(),
            Self::IdleSessions => "The database closes the connections of frozen functions".into(),
            Self::SessionSettings => "Connections have the settings that Perks asks for".into(),
            Self::SearchIndex => "The index for searching users is built".into(),
            Self::Queue(worker) => format!("A message reaches {worker}"),
            Self::CourierQueue => "A message reaches the courier, and its report comes back".into(),
            Self::Internet => "The courier reaches the internet".into(),
            Self::Provider(Connector::Stripe) => "Stripe accepts the courier's key".into(),
            Self::Provider(Connector::RevenueCat) => "RevenueCat accepts the courier's key".into(),
            Self::Schedule(worker) => format!("A schedule that is made twice fires {worker}"),
        }
    }

    pub fn mend(self) -> String {
        match self {
            Self::History => "Have the functions log in as perks_app, and make perks_app neither an owner nor a superuser.".into(),
            Self::IdleSessions => "Run: ALTER ROLE perks_app SET idle_session_timeout = '60s'. Until then the database cannot pause.".into(),
            Self::SessionSettings => "A pooler has dropped them. Give them to the role, as \"Your own PostgreSQL\" in docs/deploying.md shows.".into(),
            Self::SearchIndex => "Allow the extension pg_trgm, and invoke the schema function with {\"do\": \"migrate\"}. Until then search is slower.".into(),
            Self::Queue(worker) => format!(
                "If it could not be sent, check the sender's sqs:SendMessage permission; after a timeout, deploy with \
                 PrivateEndpoints=true, or give your own subnets a route to SQS. If it never arrived, enable the event \
                 source mapping of {worker}, and read that function's log."
            ),
            Self::CourierQueue => "Enable the courier's event source mapping, check that expiry-sweep and the courier may send to each \
                 other's queues, and read the courier's log.".into(),
            Self::Internet => "Keep the courier out of the VPC, and check that the address is public and has a valid certificate. If no \
                 report came, check that event-relay and the courier may send to each other's queues.".into(),
            Self::Provider(connector) => format!(
                "Store a live key as plain text in the secret that {} names, and let the courier decrypt that secret.",
                if connector == Connector::Stripe { "StripeKeySecretArn" } else { "RevenueCatKeySecretArn" }
            ),
            Self::Schedule(worker) => format!(
                "If it could not be sent, check scheduler:CreateSchedule and iam:PassRole; after a timeout, deploy with \
                 PrivateEndpoints=true, or give your own subnets a route to Scheduler. If it never fired, read the \
                 dead-letter queue, and check that ScheduleRole may invoke {worker}."
            ),
        }
    }
}
