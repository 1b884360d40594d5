//! What a server lists, as the lock would hold it.

use driftless_capture::Secrets;
use driftless_clients::ToolFilter;
use driftless_contract::{Contract, Surface};

#[derive(Clone, Default)]
pub struct ListView {
    pub secrets: Secrets,
    pub(crate) filter: ToolFilter,
    /// Folders that differ between checkouts, each with the name that stands for it in a lock.
    pub(crate) local_folders: Vec<(String, &'static str)>,
}

impl ListView {
    /// As the client shows it to a model, and without secrets.
    pub fn visible(&self, contract: &Contract) -> Contract {
        self.secrets.scrub_contract(self.filter.apply(contract))
    }

    /// The same in every checkout.
    pub(crate) fn portable(&self, surface: Surface) -> Surface {
        self.local_folders.iter().fold(surface, |surface, (folder, name)| surface.with_text_replaced(folder, name))
    }

    pub fn instructions(&self, sent: Option<&str>) -> Option<String> {
        let surface = Surface { instructions: sent.map(str::to_owned), ..Surface::default() };
        self.portable(self.secrets.scrub_surface(&surface)).instructions
    }
}
