pub fn findings(_: driftless_contract::Tool, _: driftless_contract::Tool) -> Vec<crate::Finding> {
    Vec::new()
}
