//! Stands where SQS and Scheduler do. It only keeps what it is handed: each test decides what arrives.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use perks_core::checkup::probe::CourierProbe;
use perks_core::connector::messages::Round;
use perks_core::ids::JobId;
use perks_core::job::{Dispatch, Hint, Worker};
use perks_core::time::Time;
use perks_core::webhook::delivery::Delivery;
use perks_core::{Error, Result};
use perks_courier::CourierMessage;

#[derive(Default)]
pub struct Held {
    pub messages: Vec<(Hint, Duration)>,
    pub schedules: Vec<(JobId, Time)>,
    pub rounds: Vec<Round>,
    pub deliveries: Vec<Delivery>,
    pub courier_probes: Vec<CourierProbe>,
    pub scheduled_probes: Vec<Hint>,
    /// Whether only public HTTPS endpoints are allowed.
    pub is_deployed: bool,
    pub refuse_messages: bool,
    pub refuse_schedules: bool,
}

#[derive(Default)]
pub struct Queues(Mutex<Held>);

impl Queues {
    pub fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap()
    }

    /// The messages that have no delay.
    pub fn take_messages(&self) -> Vec<Hint> {
        self.held()
            .messages
            .extract_if(.., |(_, delay)| delay.is_zero())
            .map(|(hint, _)| hint)
            .collect()
    }

    pub fn take_delayed(&self) -> Vec<(Hint, Duration)> {
        self.held().messages.extract_if(.., |(_, delay)| !delay.is_zero()).collect()
    }

    pub fn take_next_schedule(&self) -> Option<(JobId, Time)> {
        self.take_schedule_before(Time::MAX_UTC)
    }

    pub fn take_schedule_before(&self, end: Time) -> Option<(JobId, Time)> {
        let schedules = &mut self.held().schedules;
        schedules.sort_by_key(|&(_, at)| std::cmp::Reverse(at));
        schedules.pop_if(|(_, at)| *at < end)
    }
}

#[async_trait]
impl Dispatch for Queues {
    async fn send(&self, _: Worker, hints: &[Hint], delay: Duration) -> Result<()> {
        assert!(delay <= Duration::from_secs(900), "SQS would refuse a delay of {delay:?}");
        let mut held = self.held();
        if held.refuse_messages {
            return Err(Error::Unavailable("SQS is down".into()));
        }
        held.messages.extend(hints.iter().map(|&hint| (hint, delay)));
        Ok(())
    }

    async fn send_to_courier(&self, _: &str, message: String) -> Result<()> {
        assert!(
            message.len() <= 1024 * 1024,
            "SQS would refuse a message of {} bytes",
            message.len()
        );
        assert!(!message.contains(['\u{fffe}', '\u{ffff}']), "SQS would refuse a character");
        match CourierMessage::read(&message)? {
            CourierMessage::Round(round) => self.held().rounds.push(round),
            CourierMessage::Probe(probe) => self.held().courier_probes.push(probe),
            CourierMessage::Delivery(delivery) => self.held().deliveries.push(delivery),
        }
        Ok(())
    }

    fn is_local(&self) -> bool {
        !self.held().is_deployed
    }

    async fn schedule(&self, _: Worker, hint: Hint, at: Time) -> Result<()> {
        assert_eq!(at.timestamp_micros() % 60_000_000, 0, "a schedule must be a whole minute");
        let mut held = self.held();
        if held.refuse_schedules {
            return Err(Error::Unavailable("Scheduler is down".into()));
        }
        match hint {
            Hint::Advance { job } if held.schedules.contains(&(job, at)) => {}
            Hint::Advance { job } => held.schedules.push((job, at)),
            probe => held.scheduled_probes.push(probe),
        }
        Ok(())
    }
}
