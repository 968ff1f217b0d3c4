//! Agent CLIs in `.gitlab-ci.yml`.

use super::job::{self, Context};
use super::steps;
use crate::document::Node;
use crate::model::*;
use crate::project::Project;
use crate::project::credentials::{self, settings_in};

pub fn read(project: &mut Project, file: &Node) {
    for job in file.entries().iter().filter(|job| job["script"].exists() && !job.key.starts_with('.')) {
        let lines: Vec<&Node> = job["script"].descendants().filter(|line| line.text().is_some()).collect();
        let mut settings =
            [&file["variables"], &job["variables"]].map(|map| settings_in(map, Channel::Environment)).concat();
        settings.extend(lines.iter().map(|line| Setting {
            channel: Channel::Environment,
            key: String::new(),
            value: line.scalar().to_owned(),
            place: line.place.clone(),
        }));
        let named = job["environment"]["name"].present().unwrap_or(&job["environment"]);
        let environment = named.text().map(|name| Rule::new(name, named.head()));
        // A variable that the file does not set comes from the project's CI settings.
        let from_settings = |held: Credential| {
            let store = if held.name == "CI_JOB_TOKEN" {
                Store::JobToken
            } else if held.store == Store::Environment {
                Store::CiSecret
            } else {
                held.store
            };
            Credential { store, environment: environment.as_ref().map(|rule| rule.text.clone()), ..held }
        };
        let held: Vec<Credential> =
            credentials::of_settings(project, &settings, &[]).into_iter().map(from_settings).collect();
        let context = Context {
            name: format!("gitlab-ci:{}", job.key),
            environment: environment.clone(),
            left_behind: held.clone(),
            permissions: Some(Vec::new()),
            prompt_files: lines.iter().flat_map(|line| job::prompt_files(line.scalar())).collect(),
            ..Context::default()
        };
        if lines.iter().filter(|line| steps::read_script(project, &context, line, &[])).count() == 0 {
            project.found.holders.push(Holder {
                name: context.name,
                place: job.key_place(),
                environment,
                privilege: None,
                credentials: held,
            });
        }
    }
}
