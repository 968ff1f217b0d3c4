//! What holds credentials beside the agents: Compose services and saved logins.

use crate::knowledge::zones;
use crate::model::*;
use crate::project::Project;
use crate::project::credentials::{self, settings_in};

pub fn read_compose(project: &mut Project, path: &str) {
    let file = project.glance(path);
    for service in file["services"].entries() {
        let mut settings = settings_in(&service["environment"], Channel::Environment);
        for (key, channel) in [("env_file", Channel::EnvFile), ("volumes", Channel::Mount)] {
            let values =
                service[key].one_or_many().iter().map(|item| item.any(&["path", "source"]).present().unwrap_or(item));
            settings.extend(values.map(|item| Setting {
                channel,
                key: String::new(),
                value: item.scalar().to_owned(),
                place: item.place.clone(),
            }));
        }
        let environment =
            (zones::of_name(&service.key) != Zone::Unknown).then(|| Rule::new(&service.key, service.key_place()));
        let credentials = credentials::of_settings(project, &settings, &[]);
        project.found.holders.push(Holder {
            name: format!("the service {}", service.key),
            place: service.key_place(),
            environment,
            privilege: None,
            credentials,
        });
    }
    project.only_redact_literals();
}

/// Records the tokens in a host's saved login.
pub fn read_login(project: &mut Project, path: &str) {
    let file = project.node(path).unwrap_or_default();
    for map in file.descendants().filter(|node| node.is_map()) {
        credentials::of_settings(project, &credentials::settings_in(map, Channel::Environment), &[]);
    }
    for token in project.found.literals.iter_mut().filter(|literal| literal.place.path() == path) {
        (token.name, token.store) = ("a saved sign-in".to_owned(), Store::Login);
    }
}
