//! Usage: `driftless-diff-bench OLD NEW [OLD NEW …]`, with tool-list files. See docs/diff.md for the method.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use driftless_contract::{Contract, Tool, read_tool_list};
use driftless_diff::{diff, is_broken};
use jsoncompat::{Role, SchemaDocument, check_compat};
use serde_json::{Value, json};

const ROUNDS: usize = 15;

/// One tool before and after, with only its name and input schema.
type Pair = [Value; 2];

fn main() -> Result<(), Box<dyn Error>> {
    let files: Vec<String> = std::env::args().skip(1).collect();
    let mut changed = Vec::new();
    for [old, new] in files.as_chunks().0 {
        changed.extend(changed_tools(&read(old)?, &read(new)?));
    }
    if changed.is_empty() || files.len() % 2 == 1 {
        return Err("give pairs of tool-list files, in which some input schema changed".into());
    }
    let (shared, refused): (Vec<&Pair>, Vec<&Pair>) = changed.iter().partition(|pair| peer_verdict(pair).is_some());
    let broken: Vec<&Pair> = changed.iter().filter(|pair| verdict(pair)).collect();
    println!("{} changed tools, {} broken; jsoncompat refuses {}", changed.len(), broken.len(), refused.len());

    let [ours, theirs] = fastest([&|| shared.iter().for_each(|pair| _ = black_box(verdict(pair))), &|| {
        shared.iter().for_each(|pair| _ = black_box(peer_verdict(pair)))
    }]);
    println!("verdicts: {ours:.2?}; jsoncompat {theirs:.2?}; {:.1} times as fast", theirs.div_duration_f64(ours));

    let lists = contracts(&broken, 1);
    let [verdicts, witnesses] = fastest([&|| broken.iter().for_each(|pair| _ = black_box(verdict(pair))), &|| {
        _ = black_box(diff(&lists[0], &lists[1]))
    }]);
    println!("broken tools: verdicts {verdicts:.2?}; every finding with its witness {witnesses:.2?}");

    let all: Vec<&Pair> = changed.iter().collect();
    let [few, many] = [1, 10].map(|copies| contracts(&all, copies));
    // Both samples do the same work, so that a busy machine disturbs them alike.
    let [ten_small, large] = fastest([&|| (0..10).for_each(|_| _ = black_box(diff(&few[0], &few[1]))), &|| {
        _ = black_box(diff(&many[0], &many[1]))
    }]);
    let small = ten_small / 10;
    println!(
        "whole diff: {small:.2?}; ten times the tools {large:.2?}; {:.1} times the time",
        large.div_duration_f64(small)
    );
    Ok(())
}

fn read(file: &str) -> Result<Contract, Box<dyn Error>> {
    let bytes = std::fs::read(file).map_err(|error| format!("{file}: {error}"))?;
    Ok(read_tool_list(&bytes).map_err(|error| format!("{file}: {error}"))?.contract)
}

fn changed_tools(old: &Contract, new: &Contract) -> Vec<Pair> {
    // jsoncompat refuses a draft-07 marker.
    let bare = |tool: Tool| {
        let mut schema = tool.input_schema()?.as_object()?.clone();
        schema.remove("$schema");
        Some(json!({"name": tool.name(), "inputSchema": schema}))
    };
    let pair = |old: Tool| Some([bare(old)?, bare(new.tools().find(|new| new.name() == old.name())?)?]);
    old.tools().filter_map(pair).filter(|[old, new]| old != new).collect()
}

fn verdict([old, new]: &Pair) -> bool {
    Tool::new(old).zip(Tool::new(new)).is_some_and(|(old, new)| is_broken(old, new))
}

fn peer_verdict(pair: &Pair) -> Option<bool> {
    let [old, new] = pair.each_ref().map(|tool| SchemaDocument::from_json(&tool["inputSchema"]).ok());
    check_compat(&old?, &new?, Role::Deserializer).ok()
}

/// An old and a new list that hold each pair `copies` times, under names of their own.
fn contracts(pairs: &[&Pair], copies: usize) -> [Contract; 2] {
    [0, 1].map(|side| {
        let numbered = pairs.iter().cycle().take(pairs.len() * copies).enumerate();
        let tools =
            numbered.map(|(n, pair)| json!({"name": format!("tool_{n}"), "inputSchema": pair[side]["inputSchema"]}));
        Contract::new(tools.collect())
    })
}

/// The best time of each, with their rounds interleaved.
fn fastest(runs: [&dyn Fn(); 2]) -> [Duration; 2] {
    let mut best = [Duration::MAX; 2];
    for _ in 0..ROUNDS {
        for (best, run) in best.iter_mut().zip(runs) {
            let start = Instant::now();
            run();
            *best = start.elapsed().min(*best);
        }
    }
    best
}
