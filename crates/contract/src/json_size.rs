//! What JSON will cost, told before it is parsed: a digit and a comma become 72 bytes.

/// About what a parsed key or value takes, beside its text.
const WEIGHT_OF_A_VALUE: usize = 100;

pub struct JsonSize {
    /// About the bytes that it takes once it is parsed.
    pub weight: usize,
    pub depth: usize,
}

impl JsonSize {
    pub fn of(json: &str) -> Self {
        let mut size = Self { weight: json.len(), depth: 0 };
        let (mut depth, mut is_in_a_string) = (0_usize, false);
        let mut bytes = json.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => is_in_a_string = !is_in_a_string,
                b'\\' => _ = bytes.next(),
                _ if is_in_a_string => {}
                b',' | b':' => size.weight += WEIGHT_OF_A_VALUE,
                b'[' | b'{' => {
                    depth += 1;
                    size.depth = size.depth.max(depth);
                    size.weight += WEIGHT_OF_A_VALUE;
                }
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        size
    }
}
