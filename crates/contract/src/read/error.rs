//! Why a file cannot be read, and the limits on one.

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// The deepest nesting of arrays and objects that is read.
pub const MAX_JSON_DEPTH: usize = 127;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("line {line}: nested deeper than the limit of {MAX_JSON_DEPTH} levels")]
    TooDeep { line: usize },
    #[error("line {line}: not valid {encoding}; save the file as UTF-8")]
    Encoding { line: usize, encoding: &'static str },
    #[error("it is empty")]
    Empty,
    #[error("it holds no JSON object or array")]
    NoJson,
    #[error("line {line}, column {column}: {problem}")]
    Syntax { line: usize, column: usize, problem: String },
    #[error("it holds more than one JSON document (lines {first} and {second}); keep one")]
    SeveralDocuments { first: usize, second: usize },
    #[error("it is not a tool list: {0}")]
    NotAToolList(String),
    #[error("the list is cut short: it still has a `nextCursor`; save every page as one list")]
    CutShort,
    #[error("it is a JSON-RPC error, not a tool list: {0}")]
    RpcError(String),
    #[error("it records a capture that failed ({0}), so it has no tool list")]
    FailedCapture(String),
}
