//! One file for each command.

pub mod adapt;
pub mod audit;
pub mod capture;
pub mod check;
pub mod diff;
pub mod doctor;
pub mod evidence;
pub mod explain;
pub mod fix;
pub mod forget;
pub mod generate;
pub mod lock;
pub mod login;
pub mod mcp;
pub mod operate;
pub mod outdated;
pub mod proxy;
pub mod publish;
pub mod scan;
pub mod score;
pub mod serve;
pub mod status;
pub mod usage;
pub mod void;
pub mod watch;
pub mod worker;
