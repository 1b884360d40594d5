//! A Python package index, through the JSON form of its simple API.

mod config;
mod project;

use std::sync::Arc;

use driftless_contract::Package;
use driftless_net::Response;
use moka::future::Cache;
use url::Url;

pub use project::{File, Project};

use crate::fetch::document_cache;
use crate::{Catalog, SourceError};

pub const MEDIA_TYPE: &str = "application/vnd.pypi.simple.v1+json";

pub struct Index {
    config: config::Config,
    projects: Cache<String, Arc<Project>>,
}

impl Index {
    pub(crate) async fn configured() -> Result<Self, SourceError> {
        Ok(Self { config: config::read().await?, projects: document_cache(|project: &Project| project.files.len()) })
    }

    pub fn address(&self) -> &Url {
        &self.config.default
    }

    pub async fn project(&self, package: &Package) -> Result<Arc<Project>, SourceError> {
        // As in uv, the first index that knows a name is the only one asked about it.
        let load = async {
            for index in &self.config.extras {
                match self.project_on(index, package).await {
                    Err(error) if error.is_absence() => {}
                    found => return found,
                }
            }
            self.project_on(&self.config.default, package).await
        };
        self.projects.try_get_with(package.name().to_owned(), load).await.map_err(Arc::unwrap_or_clone)
    }

    async fn project_on(&self, index: &Url, package: &Package) -> Result<Arc<Project>, SourceError> {
        let mut url = index.clone();
        url.set_path(&format!("{}{}/", url.path(), package.name()));
        let (page, base) = self.config.fetcher.document(&package.to_string(), &url, MEDIA_TYPE).await?;
        Ok(Arc::new(Project::new(page, package, &base)))
    }

    pub async fn download(&self, file: &File) -> Result<Response, SourceError> {
        self.config.fetcher.get(&file.name, &file.url, "*/*").await
    }

    pub(crate) async fn catalog(&self, package: &Package) -> Result<Catalog, SourceError> {
        self.projects.invalidate(package.name()).await;
        let project = self.project(package).await?;
        let (name, host) = (package.to_string(), self.address().authority().to_owned());
        project.catalog(package).ok_or_else(|| match project.files.len() {
            0 => SourceError::NotFound { name, host },
            _ => SourceError::Unusable { name, host, cause: "its files have no upload times".into() },
        })
    }
}
