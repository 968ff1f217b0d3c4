//! Lays out one repository's agents, servers, credentials and zones as four columns of boxes.

use super::inventory::{AgentRow, Inventory};
use super::view::Report;
use crate::matching::words::distinct;
use crate::model::{Class, Gate, Owner};

pub const BOX_WIDTH: usize = 208;
const COLUMN_STEP: usize = 280;
const ROW_STEP: usize = 54;
const TOP: usize = 30;
const LONGEST_LABEL: usize = 25;

pub struct Map {
    pub repository: String,
    pub boxes: Vec<MapBox>,
    pub lines: Vec<Line>,
    pub height: usize,
    pub crossings: usize,
}

pub struct MapBox {
    column: usize,
    pub name: String,
    pub detail: String,
    pub is_marked: bool,
    pub x: usize,
    pub y: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line {
    /// SVG path data.
    pub path: String,
    pub is_crossing: bool,
}

impl MapBox {
    pub fn label(&self) -> String {
        let length = self.name.chars().count();
        if length > LONGEST_LABEL {
            self.name.chars().take(LONGEST_LABEL - 1).chain(['…']).collect()
        } else {
            self.name.clone()
        }
    }
}

impl Map {
    /// The box's index; it is made if it is new.
    fn place(&mut self, column: usize, name: &str, detail: &str, is_marked: bool) -> usize {
        if let Some(index) = self.boxes.iter().position(|known| known.column == column && known.name == name) {
            if is_marked {
                (self.boxes[index].is_marked, self.boxes[index].detail) = (true, detail.to_owned());
            }
            return index;
        }
        let y = TOP + ROW_STEP * self.boxes.iter().filter(|known| known.column == column).count();
        self.height = self.height.max(y + ROW_STEP);
        self.boxes.push(MapBox {
            column,
            name: name.to_owned(),
            detail: detail.to_owned(),
            is_marked,
            x: 2 + column * COLUMN_STEP,
            y,
        });
        self.boxes.len() - 1
    }

    fn join(&mut self, from: usize, to: usize, is_crossing: bool) {
        let (from, to) = (&self.boxes[from], &self.boxes[to]);
        let (start, middle) = (from.x + BOX_WIDTH, (from.x + BOX_WIDTH + to.x) / 2);
        self.lines.push(Line {
            path: format!("M{start} {0}C{middle} {0} {middle} {1} {2} {1}", from.y + 22, to.y + 22, to.x),
            is_crossing,
        });
    }
}

pub fn of_repositories(report: &Report, inventory: &Inventory) -> Vec<Map> {
    inventory
        .agents
        .chunk_by(|left, right| left.repository == right.repository)
        .map(|agents| of_repository(report, inventory, agents))
        .collect()
}

fn of_repository(report: &Report, inventory: &Inventory, agents: &[AgentRow]) -> Map {
    let repository = &agents[0].repository;
    let mut map =
        Map { repository: repository.to_string(), boxes: Vec::new(), lines: Vec::new(), height: 0, crossings: 0 };
    let credentials: Vec<_> =
        inventory.credentials.iter().filter(|held| held.repository == *repository && !held.is_model_key).collect();
    let crossing: Vec<_> = report
        .findings
        .iter()
        .filter(|finding| finding.check == "cross-zone-token" && finding.places[0].repository == *repository)
        .flat_map(|finding| &finding.subjects)
        .collect();
    map.crossings = distinct(crossing.iter()).len();
    for agent in agents.iter().filter(|agent| agent.parent.is_none()) {
        let own = map.place(
            0,
            &agent.id,
            if agent.can_destroy { "▲ destroys unasked" } else { agent.host },
            agent.can_destroy,
        );
        let mut holders = vec![(own, &agent.id)];
        for server in agent.servers.iter().filter(|server| server.enabled) {
            let tools = || agent.tools.iter().filter(|tool| tool.server.as_ref() == Some(&server.name));
            let open = tools().filter(|tool| tool.class == Class::Destroy && tool.gate == Gate::Allow).count();
            let detail = if open > 0 {
                format!("▲ {open} destroy, unasked")
            } else if server.listed {
                crate::matching::words::counted(tools().count(), "tool")
            } else {
                "tools not known".to_owned()
            };
            let index = map.place(1, &server.name, &detail, open > 0);
            map.join(own, index, false);
            holders.push((index, &server.name));
        }
        for held in credentials.iter().filter(|held| held.agents.contains(&agent.id)) {
            let crosses = crossing.contains(&&held.name);
            let owner =
                if held.owner == Owner::Human { "a person's".to_owned() } else { format!("owner: {}", held.owner) };
            let index =
                map.place(2, &held.name, &if crosses { format!("▲ crosses zones · {owner}") } else { owner }, crosses);
            holders
                .iter()
                .filter(|(_, name)| held.holders.contains(name))
                .for_each(|(holder, _)| map.join(*holder, index, crosses));
            let exposure =
                (agent.input == "anyone" || agent.input.starts_with("outsiders")).then(|| "public input".to_owned());
            for zone in held.zones.iter().map(ToString::to_string).chain(exposure) {
                let zone = map.place(3, &zone, "zone", false);
                map.join(index, zone, crosses);
            }
        }
    }
    map.lines = distinct(std::mem::take(&mut map.lines));
    map
}
