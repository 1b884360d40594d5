//! An endpoint's daily visit, and the captures that confirm a break over the hours after it.

use driftless_capture::{Launch, Observed, Server};
use driftless_contract::Reason;
use driftless_net::{NetError, Obstacle, Politeness};
use driftless_score::day_of;
use driftless_store::{Job, Record, Standing, Subject, Work};
use jiff::{SignedDuration, Timestamp};
use url::Url;

use super::{Done, recall};
use crate::CrawlError;
use crate::scan::{CONFIRMING_CAPTURES, shows_a_break, unconfirmed};
use crate::service::{Service, timetable};

/// Before each confirming capture. An outage shorter than their sum is never called a break.
const CONFIRMING_GAPS: [SignedDuration; CONFIRMING_CAPTURES] =
    [SignedDuration::from_hours(1), SignedDuration::from_hours(2), SignedDuration::from_hours(3)];
const LONGEST_CONFIRMATION: SignedDuration = SignedDuration::from_hours(24);
const ONE_OUTAGE: SignedDuration = SignedDuration::from_hours(12);
/// After this many requests to come back later, the endpoint is recorded as unreachable.
const MAX_DEFERRALS: u32 = 3;
const LONGEST_DEFERRAL: SignedDuration = SignedDuration::from_hours(7 * 24);
/// One endpoint must not be able to shut us out of a host that carries thousands.
const LONGEST_HOST_PAUSE: SignedDuration = SignedDuration::from_mins(10);

pub(super) async fn run(service: &Service, work: &Work, subject: Subject, url: &Url) -> Result<Done, CrawlError> {
    let (mut records, at) = (service.store.records(&subject).await?, service.clock.now());
    let held =
        records.iter().position(|record| record.standing == Standing::Held).map(|position| records.remove(position));
    if let Some(due_at) = held.as_ref().map(next_confirmation).filter(|due_at| *due_at > at) {
        return Ok(Done::next(Job::Visit, due_at));
    }
    let (observed, obstacle) = look(service, work, url, held.is_some()).await?;
    let mut done = Done::next(Job::Visit, at);
    match obstacle.filter(|_| observed.failure.is_some()) {
        Some(Obstacle::Forbidden(NetError::Refused(_))) => {
            return Ok(Done::unseen(service, Job::Visit, &subject, "refused: it is not at a public address".into()));
        }
        Some(Obstacle::Forbidden(why)) => {
            return Ok(Done::unseen(service, Job::Visit, &subject, format!("blocked: {why}")));
        }
        Some(Obstacle::RetryAfter(wait)) => {
            let wait = SignedDuration::try_from(wait)
                .unwrap_or(LONGEST_DEFERRAL)
                .clamp(SignedDuration::from_secs(1), LONGEST_DEFERRAL);
            let (now, deferrals) = (service.clock.now(), recall::<u32>(work));
            (done.ending.due_at, done.pauses_host_until) = (Some(now + wait), Some(now + wait.min(LONGEST_HOST_PAUSE)));
            if deferrals < MAX_DEFERRALS {
                done.ending.note = Some("deferred: the host asked us to come back later".into());
                return Ok(done.remembering(&(deferrals + 1)));
            }
        }
        None => {}
    }
    // Otherwise anyone could ask three times during one outage, and so take the score away.
    let is_recent_failure =
        |last: &Record| last.observation.failure.is_some() && at.duration_since(last.observation.at) < ONE_OUTAGE;
    if work.requested_at.is_some()
        && held.is_none()
        && observed.failure.is_some()
        && records.last().is_some_and(is_recent_failure)
    {
        done.ending.due_at = done.ending.due_at.max(next_visit(&subject, &records));
        return Ok(done);
    }
    let record = match held {
        Some(held) => confirmed(held, observed, service.clock.now()),
        None => {
            let record = service.scanner().record(observed, at, None);
            let standing = if shows_a_break(&subject, &records, &record) { Standing::Held } else { Standing::Counts };
            Record { standing, ..record }
        }
    };
    records.push(record);
    done.ending.due_at = done.ending.due_at.max(next_visit(&subject, &records));
    Ok(Done { visited: Some((subject, records)), ..done })
}

/// No answer is believed only if it comes twice, with proof after each that our own network is up.
async fn look(
    service: &Service,
    work: &Work,
    url: &Url,
    is_confirming: bool,
) -> Result<(Observed, Option<Obstacle>), CrawlError> {
    let mut is_second_try = false;
    loop {
        let politeness = Politeness::new(service.blocks());
        let server = Server::endpoint(
            &service.engine,
            service.client.with_politeness(politeness.clone()),
            url,
            &Launch::default(),
        );
        let observed = match is_confirming {
            true => server.capture(server.settle * 2).await?.map_or_else(Observed::from, |capture| Observed {
                captures: vec![capture.contract],
                ..Observed::default()
            }),
            false => server.observe().await?,
        };
        let has_error_status = politeness.last_status().is_some_and(|status| !status.is_success());
        let silence =
            observed.failure.as_ref().filter(|failure| matches!(failure.reason, Reason::Unreachable | Reason::Timeout));
        match silence.filter(|_| !has_error_status && politeness.obstacle().is_none()) {
            Some(failure) => service.network.rule_out_outage(service, &work.host, failure).await?,
            None => {
                politeness.last_status().iter().for_each(|_| service.network.note_answer());
                is_second_try = true;
            }
        }
        if std::mem::replace(&mut is_second_try, true) {
            return Ok((observed, politeness.obstacle()));
        }
    }
}

fn confirmations(held: &Record) -> usize {
    held.observation.captures.len().saturating_sub(driftless_score::MIN_CAPTURES)
}

fn next_confirmation(held: &Record) -> Timestamp {
    let gap = CONFIRMING_GAPS.get(confirmations(held)).copied().unwrap_or_default();
    held.observation.captured_at.unwrap_or(held.observation.at) + gap
}

fn confirmed(mut held: Record, observed: Observed, now: Timestamp) -> Record {
    held.observation.captured_at = Some(now);
    held.observation.captures.extend(observed.captures);
    match observed.failure {
        Some(failure) if now.duration_since(held.observation.at) >= LONGEST_CONFIRMATION => {
            unconfirmed(&mut held, failure)
        }
        _ if confirmations(&held) < CONFIRMING_CAPTURES => return held,
        _ => {}
    }
    Record { standing: Standing::Counts, ..held }
}

fn next_visit(subject: &Subject, records: &[Record]) -> Option<Timestamp> {
    let last = records.last()?;
    let failures = records.iter().rev().take_while(|record| record.observation.failure.is_some()).count();
    Some(match last.standing {
        Standing::Held => next_confirmation(last),
        _ => timetable::daily_slot(
            &subject.target,
            day_of(last.observation.at),
            timetable::days_after_failures(failures),
        ),
    })
}
