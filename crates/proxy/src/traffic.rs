//! Decides where each message goes: on as it came, rewritten, back with an answer, or held until the list is known.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use driftless_contract::text::safe_excerpt;
use driftless_mcp::{Message, REVISION_KEY, Session, SideReplies};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::outlet::Outlet;
use crate::policy::{Policy, Verdict};
use crate::recorder::Recorder;
use crate::{Log, locked};

/// A hosted server need not say that it has changed, so a call this long after the last list has it listed again.
const MAX_LIST_AGE: Duration = Duration::from_secs(60);
/// Far above a client's ids, and within the 32 bits of some servers.
const FIRST_OWN_ID: u64 = 1 << 30;
/// As many as a list may have pages.
const IDS_PER_LISTING: u64 = 1000;
const LIST_CHANGED: &str = "notifications/tools/list_changed";
const INTERNAL_ERROR: i64 = -32603;
const PARSE_ERROR: i64 = -32700;

pub(crate) fn internal_error(why: &str) -> Value {
    json!({"code": INTERNAL_ERROR, "message": format!("driftless proxy: {why}")})
}

pub(crate) struct Traffic {
    pub to_client: Outlet,
    pub to_server: Outlet,
    pub recorder: Option<Recorder>,
    /// Told when the list is in doubt.
    pub doubts: Notify,
    /// Told when a request is held.
    pub holds: Notify,
    state: Mutex<State>,
    log: Log,
}

/// What a request of the client's has asked for.
#[derive(Clone, Copy)]
enum Asked {
    Greeting,
    Tools { is_first_page: bool },
    Other,
}

struct State {
    policy: Policy,
    /// By `Message::key_of`.
    open: HashMap<String, (Value, Asked)>,
    /// Each with the number of doubts that a listing has to settle first.
    held: Vec<(u64, Message)>,
    doubts: u64,
    settled_doubts: u64,
    /// None before the first listing, and when the next request should cause one.
    listed_at: Option<Instant>,
    /// The `_meta` of a request of the client's.
    meta: Value,
    side_replies: Option<SideReplies>,
    listings: u64,
}

enum Route {
    Pass,
    Instead(Message),
    Nowhere,
}

/// A listing of our own.
pub(crate) struct Listing {
    pub session: Session,
    doubts: u64,
}

impl Traffic {
    pub fn new(
        to_client: Outlet,
        to_server: Outlet,
        policy: Policy,
        recorder: Option<Recorder>,
        log: Log,
    ) -> Arc<Self> {
        let state = Mutex::new(State {
            policy,
            open: HashMap::new(),
            held: Vec::new(),
            doubts: 0,
            settled_doubts: 0,
            listed_at: None,
            meta: Value::Null,
            side_replies: None,
            listings: 0,
        });
        Arc::new(Self { to_client, to_server, recorder, doubts: Notify::new(), holds: Notify::new(), state, log })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.state)
    }

    pub fn take_line_from_client(&self, line: String) {
        let Ok(message) = Message::parse(line) else {
            let error = json!({"code": PARSE_ERROR, "message": "driftless proxy: that is no JSON-RPC message"});
            return self.to_client.queue(Message::error(&Value::Null, &error));
        };
        let is_recorded = |single: &&Message| self.recorder.is_some() && single.method() == "tools/call";
        let calls = Vec::from_iter(message.singles().iter().filter(is_recorded).cloned());
        let opens_the_session = message.singles().iter().any(|single| single.method() == "notifications/initialized");
        forward(message, &self.to_server, |single| self.route_from_client(single));
        if opens_the_session {
            self.doubt_the_list();
        }
        // By now the server is at work.
        for (recorder, call) in self.recorder.iter().flat_map(|recorder| calls.iter().map(move |call| (recorder, call)))
        {
            let (server, listed) = self.state().policy.offered();
            recorder.note(&server, listed.as_deref(), &call.json()["params"]);
        }
    }

    /// What is no message goes to the log, where a client would not trip over it.
    pub fn take_line_from_server(&self, line: String) {
        match Message::parse(line) {
            Ok(message) => self.take_from_server(message),
            Err(other) => {
                let text = self.state().policy.without_secrets(other.trim());
                (self.log)(&format!("the server printed: {}", safe_excerpt(&text, 1000)));
            }
        }
    }

    pub fn take_from_server(&self, message: Message) {
        forward(message, &self.to_client, |single| self.route_from_server(single));
    }

    fn route_from_client(&self, message: &Message) -> Route {
        let state = &mut *self.state();
        match message.method() {
            "initialize" => state.meta = Value::Null,
            "notifications/cancelled" => {
                let key = Message::key_of(&message.json()["params"]["requestId"]);
                state.open.remove(&key);
                let is_cancelled =
                    |(_, held): &mut (u64, Message)| held.id().map(Message::key_of).as_ref() == Some(&key);
                if state.held.extract_if(.., is_cancelled).count() > 0 {
                    return Route::Nowhere;
                }
            }
            "tools/list" | "tools/call" => {
                let is_aged = state.listed_at.is_none_or(|at| at.elapsed() > MAX_LIST_AGE);
                if is_aged && !state.is_in_doubt() {
                    state.meta = message.json()["params"]["_meta"].clone();
                    self.add_doubt(state);
                }
                if state.is_in_doubt() && state.policy.depends_on_the_list() {
                    state.held.push((state.doubts, message.clone()));
                    self.holds.notify_one();
                    return Route::Nowhere;
                }
            }
            _ => {}
        }
        self.admit(state, message)
    }

    fn admit(&self, state: &mut State, message: &Message) -> Route {
        let mut route = Route::Pass;
        if message.method() == "tools/call" && state.policy.depends_on_the_list() {
            let mut call = message.json();
            let unread = || Verdict::Refused("It has no `params`, or they are nested too deep to check.".to_owned());
            match call.get_mut("params").map_or_else(unread, |params| state.policy.judge_call(params)) {
                Verdict::Pass => {}
                Verdict::Adapted => route = Route::Instead(Message::of(&call)),
                Verdict::Refused(why) => {
                    self.refuse(message, &why);
                    // The user may follow the advice, so the next call gets a fresh look at the files and the list.
                    state.listed_at = None;
                    return Route::Nowhere;
                }
            }
        }
        let asked = match message.method() {
            "initialize" | "server/discover" => Asked::Greeting,
            "tools/list" => Asked::Tools { is_first_page: message.json()["params"]["cursor"].is_null() },
            _ => Asked::Other,
        };
        state.open.extend(message.request_id().map(|id| (Message::key_of(id), (id.clone(), asked))));
        route
    }

    fn refuse(&self, call: &Message, why: &str) {
        (self.log)(&format!("refused a call: {why}"));
        let text = format!("driftless did not send this call. {why}");
        let mut result = json!({"content": [{"type": "text", "text": text}], "isError": true});
        if call.json()["params"]["_meta"].get(REVISION_KEY).is_some() {
            result["resultType"] = json!("complete");
        }
        if let Some(id) = call.id() {
            self.to_client.queue(Message::reply(id, &result));
        }
    }

    fn route_from_server(&self, message: &Message) -> Route {
        let state = &mut *self.state();
        if message.method() == LIST_CHANGED && (state.listings > 0 || state.is_in_doubt()) {
            self.add_doubt(state);
        }
        let key = message.reply_id().map(Message::key_of);
        let Some((id, asked)) = key.as_ref().and_then(|key| state.open.remove(key)) else {
            if key.and_then(|key| key.parse().ok()).is_some_and(|id| state.is_own_id(id)) {
                state.side_replies.iter().for_each(|replies| replies.deliver(message));
                return Route::Nowhere;
            }
            // A client might take it for the answer to its list, under another spelling of the id.
            return if message.has_result() && state.policy.is_enforced() { Route::Nowhere } else { Route::Pass };
        };
        let mut result = match asked {
            Asked::Greeting if !state.policy.is_enforced() => return Route::Pass,
            Asked::Greeting | Asked::Tools { .. } if message.has_result() => message.json()["result"].clone(),
            _ => return Route::Pass,
        };
        let is_rewritten = match asked {
            Asked::Tools { is_first_page } => {
                if state.policy.is_outdated_by(&result, is_first_page) && !state.is_in_doubt() {
                    self.add_doubt(state);
                }
                state.policy.present_list(&mut result, is_first_page)
            }
            _ => state.policy.present_greeting(&mut result) || !result.is_object(),
        };
        if is_rewritten { Route::Instead(Message::reply(&id, &result)) } else { Route::Pass }
    }

    fn add_doubt(&self, state: &mut State) {
        state.doubts += 1;
        self.doubts.notify_one();
    }

    pub fn doubt_the_list(&self) {
        self.add_doubt(&mut self.state());
    }

    /// For a change of ours. A client without a session is told only on a subscription, which is the server's.
    pub fn announce_list_change(&self) {
        if self.state().meta.get(REVISION_KEY).is_none() {
            self.to_client.queue(Message::notification(LIST_CHANGED));
        }
    }

    pub fn is_in_doubt(&self) -> bool {
        self.state().is_in_doubt()
    }

    pub fn begin_listing(&self) -> Listing {
        let mut state = self.state();
        let first_id = FIRST_OWN_ID + IDS_PER_LISTING * state.listings;
        let to_server = self.to_server.clone();
        let (session, replies) = Session::beside(move |request| to_server.queue(request), &state.meta, first_id);
        state.side_replies = Some(replies);
        state.listings += 1;
        Listing { session, doubts: state.doubts }
    }

    /// Lets go of the requests that waited for it. Without a new policy they are judged by the last.
    pub fn end_listing(&self, listing: &Listing, policy: Option<Policy>) {
        let state = &mut *self.state();
        if let Some(policy) = policy {
            state.policy = policy;
        }
        state.side_replies = None;
        state.settled_doubts = listing.doubts;
        state.listed_at = Some(Instant::now());
        let released = Vec::from_iter(state.held.extract_if(.., |(doubts, _)| *doubts <= listing.doubts));
        for (_, message) in released {
            match self.admit(state, &message) {
                Route::Pass => self.to_server.queue(message),
                Route::Instead(rewritten) => self.to_server.queue(rewritten),
                Route::Nowhere => {}
            }
        }
    }

    /// Answers every request that the server never will.
    pub fn fail_open_requests(&self, why: &str) {
        let state = &mut *self.state();
        let held = state.held.drain(..).filter_map(|(_, request)| request.id().cloned());
        for id in state.open.drain().map(|(_, (id, _))| id).chain(held) {
            self.to_client.queue(Message::error(&id, &internal_error(why)));
        }
    }
}

impl State {
    fn is_in_doubt(&self) -> bool {
        self.settled_doubts < self.doubts
    }

    fn is_own_id(&self, id: u64) -> bool {
        (FIRST_OWN_ID..FIRST_OWN_ID + IDS_PER_LISTING * self.listings).contains(&id)
    }
}

/// A batch stays one, unless a member of it cannot pass as it is.
fn forward(message: Message, outlet: &Outlet, route: impl FnMut(&Message) -> Route) {
    let routes: Vec<Route> = message.singles().iter().map(route).collect();
    if routes.iter().all(|route| matches!(route, Route::Pass)) {
        return outlet.pass(message);
    }
    for (single, route) in message.singles().iter().zip(routes) {
        match route {
            Route::Pass => outlet.pass(single.clone()),
            Route::Instead(rewritten) => outlet.pass(rewritten),
            Route::Nowhere => {}
        }
    }
}
