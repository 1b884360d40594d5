//! One file for each command.

pub mod capture;
pub mod diff;
pub mod doctor;
pub mod evidence;
pub mod explain;
pub mod fix;
pub mod operate;
pub mod scan;
pub mod score;
pub mod status;
pub mod worker;
