//! The shared options, resolved once: the trees, the day, the logs and the settings.

use std::path::PathBuf;
use std::sync::Arc;

use indicatif::ProgressBar;
use jiff::civil::Date;

use super::arguments::Shared;
use crate::audit::{self, Audit};
use crate::config::Config;
use crate::files::{Files, Source};
use crate::readers::usage::Usage;
use crate::{Failure, parallel};

pub struct Session {
    pub trees: Vec<Files>,
    pub today: Date,
    /// The file named with `--config`.
    pub config: Option<Arc<Config>>,
    pub home: Option<PathBuf>,
    logs: Vec<PathBuf>,
}

/// In UTC, so that a laptop and a runner agree.
pub fn today() -> Date {
    jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date()
}

impl Session {
    pub fn open(paths: &[PathBuf], shared: &Shared) -> Result<Self, Failure> {
        let no_home = || Failure::new("your home folder is not known").advise("name it: --home DIR");
        let home = shared
            .home
            .as_ref()
            .map(|named| named.clone().or_else(std::env::home_dir).ok_or_else(no_home))
            .transpose()?;
        let trees = Files::open(paths, home.as_deref())?;
        let read_config = |path: &PathBuf| {
            let bytes = std::fs::read(path)
                .map_err(|error| Failure::new(format!("cannot read {}: {error}", path.display())))?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            Config::parse(&Source::new(&trees[0].name, &name, encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
                .map(Arc::new)
        };
        let config = shared.config.as_ref().map(read_config).transpose()?;
        Ok(Self { trees, today: shared.today.unwrap_or_else(today), config, home, logs: shared.usage.clone() })
    }

    pub fn config_of(&self, files: &Files) -> Result<Arc<Config>, Failure> {
        self.config.clone().map_or_else(|| Config::of_tree(files).map(Arc::new), Ok)
    }

    pub fn usage(&self) -> Result<Usage, Failure> {
        Usage::read(&self.logs, self.home.as_deref())
    }

    pub fn surveys(&self) -> Result<Vec<Audit>, Failure> {
        self.each(|files, config| audit::survey(files, config, self.today))
    }

    pub fn audits(&self) -> Result<Vec<Audit>, Failure> {
        let usage = self.usage()?;
        let mut audits = self.each(|files, config| audit::audit(files, config, self.today, &usage))?;
        if audits.len() > 1 {
            audit::compare_repositories(&mut audits);
        }
        Ok(audits)
    }

    fn each(&self, work: impl Fn(&Files, &Arc<Config>) -> Audit + Sync) -> Result<Vec<Audit>, Failure> {
        const LONG_RUN: usize = 10;
        // It is drawn only on a terminal.
        let progress = (self.trees.len() >= LONG_RUN).then(|| ProgressBar::new(self.trees.len() as u64));
        let audits = parallel::map(&self.trees, 2, |files| {
            let audit = work(files, &self.config_of(files)?);
            progress.iter().for_each(|bar| bar.inc(1));
            Ok(audit)
        });
        progress.iter().for_each(ProgressBar::finish_and_clear);
        audits.into_iter().collect()
    }
}
