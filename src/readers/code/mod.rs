//! Agents built in Python and TypeScript. A file is parsed only if it imports a framework or an agent leads to it.

mod agents;
mod body;
pub mod commands;
mod dispatch;
mod gates;
mod hosted;
mod identity;
mod lower;
mod resolve;
mod servers;
mod signs;
mod syntax;
mod tool;
mod toolbox;
mod values;

use std::sync::Arc;

use signs::Signs;
use syntax::Module;

use crate::files::{Files, Source};
use crate::matching::paths;
use crate::model::Place;
use crate::parallel::{self, Memo};
use crate::rules::FRAMEWORKS;

const ENDINGS: [&str; 8] = [".py", ".ts", ".tsx", ".js", ".mjs", ".jsx", ".mts", ".cjs"];
/// A larger source file is generated, and is not parsed.
const LARGEST_SOURCE: usize = 1 << 20;

/// A repository's source files, each parsed at most once.
pub struct Sources {
    files: Files,
    /// Those that import a framework, sorted.
    importers: Vec<String>,
    agent_files: Vec<String>,
    /// Those that may start an agent's CLI.
    pub starters: Vec<String>,
    /// Those that offer tools to a model over plain HTTP.
    pub plain_loops: Vec<String>,
    pub skipped_in_tests: usize,
    modules: Memo<String, Arc<Module>>,
    /// By the importing file and the module's name.
    imports: Memo<(String, String), Option<Place>>,
    /// By a parameter's file and offset.
    arguments: Memo<(String, usize), Vec<syntax::Expr>>,
}

fn is_in_package(module: &str, package: &str) -> bool {
    module.strip_prefix(package).is_some_and(|rest| {
        rest.is_empty() || rest.starts_with(['.', '/']) || (package.len() > 6 && rest.starts_with(['_', '-']))
    })
}

impl Sources {
    pub fn find(files: &Files) -> Self {
        let is_source = |path: &&String| {
            ENDINGS.iter().any(|ending| path.ends_with(ending))
                && !path.ends_with(".d.ts")
                && !path.ends_with(".min.js")
        };
        let paths: Vec<&String> = files.listing.paths.iter().filter(is_source).collect();
        let sifted = parallel::map(&paths, 64, |path| {
            Signs::of(&files.utf8_bytes(path).filter(|bytes| bytes.len() <= LARGEST_SOURCE).unwrap_or_default())
        });
        let telling =
            paths.into_iter().zip(sifted).filter(|(_, own)| own.builds.is_some() || own.starts_cli || own.loops);
        let (tests, own): (Vec<_>, Vec<_>) = telling.partition(|(path, _)| super::is_test(files, path));
        let those = |shows: fn(&Signs) -> bool| {
            own.iter().filter(|(_, signs)| shows(signs)).map(|(path, _)| (*path).clone()).collect()
        };
        Self {
            files: files.clone(),
            importers: those(|signs| signs.builds.is_some()),
            agent_files: those(|signs| signs.builds == Some(true)),
            starters: those(|signs| signs.starts_cli),
            plain_loops: those(|signs| signs.loops),
            skipped_in_tests: tests.iter().filter(|(_, signs)| signs.builds == Some(true)).count(),
            modules: Memo::default(),
            imports: Memo::default(),
            arguments: Memo::default(),
        }
    }

    pub fn agent_files(&self) -> &[String] {
        &self.agent_files
    }

    fn module_of(&self, place: &Place) -> Arc<Module> {
        let is_generated = place.source.text.len() > LARGEST_SOURCE;
        self.modules.get(place.path().to_owned(), || {
            Arc::new(if is_generated { Module::default() } else { lower::module(&place.source) })
        })
    }

    /// The file at `near`, and the framework's importers around it whose text has `word`.
    fn modules_naming(&self, word: &str, near: &Place) -> Vec<Arc<Module>> {
        let others = self.sources_naming(word, near).map(|source| self.module_of(&source.top()));
        std::iter::once(self.module_of(near)).chain(others).collect()
    }

    fn sources_naming(&self, word: &str, near: &Place) -> impl Iterator<Item = Arc<Source>> {
        const MOST_FILES: usize = 20;
        let shared_start =
            |path: &String| path.bytes().zip(near.path().bytes()).take_while(|(left, right)| left == right).count();
        let folder = paths::ancestors(near.path()).nth(3).unwrap_or_default();
        let mut others: Vec<&String> =
            self.importers.iter().filter(|path| *path != near.path() && paths::below(path, folder).is_some()).collect();
        others.sort_by_cached_key(|path| std::cmp::Reverse(shared_start(path)));
        others
            .into_iter()
            .take(10 * MOST_FILES)
            .filter_map(|path| self.files.read(path).ok())
            .filter(move |source| memchr::memmem::find(source.text.as_bytes(), word.as_bytes()).is_some())
            .take(MOST_FILES)
    }

    /// The top of the repository's file that an import names.
    fn local_module(&self, module: &str, from: &Place) -> Option<Place> {
        self.imports.get((from.path().to_owned(), module.to_owned()), || self.find_module(module, from))
    }

    fn find_module(&self, module: &str, from: &Place) -> Option<Place> {
        let folder = paths::split(from.path()).0;
        let is_python = from.path().ends_with(".py");
        let (name, endings): (String, &[&str]) = match is_python {
            true => (module.trim_start_matches('.').replace('.', "/"), &[".py", "/__init__.py"]),
            false => (
                module.trim_start_matches("@/").trim_start_matches("~/").trim_end_matches(".js").to_owned(),
                &[".ts", ".tsx", ".js", ".mjs", "", "/index.ts", "/index.js"],
            ),
        };
        let bases: Vec<String> = match module.bytes().take_while(|byte| *byte == b'.').count() {
            // The SDK `agents` is not the folder of the same name that the file stands in, unless that has the module.
            0 if is_python
                && FRAMEWORKS.iter().any(|framework| framework.packages.has(module))
                && self.imports_sdk(module, from) =>
            {
                return None;
            }
            0 if is_python || name.len() < module.len() || module.starts_with("src/") => {
                paths::ancestors(folder).flat_map(|above| [above.to_owned(), paths::join(above, "src")]).collect()
            }
            0 => return None,
            dots if is_python => paths::ancestors(folder).nth(dots - 1).map(str::to_owned).into_iter().collect(),
            _ => vec![folder.to_owned()],
        };
        let mut candidates = bases.iter().flat_map(|base| {
            endings.iter().map(|ending| paths::join("", &format!("./{}{ending}", paths::join(base, &name))))
        });
        Some(self.files.read(&candidates.find(|path| self.files.listing.has(path))?).ok()?.top())
    }

    /// Whether a file takes one of a framework's own classes from a module of that name.
    fn imports_sdk(&self, module: &str, from: &Place) -> bool {
        let is_own = |binding: &syntax::Binding| matches!(&binding.value.shape, syntax::Shape::Import(own, name) if own == module && ["Agent", "Runner", "function_tool", ""].contains(&name.as_str()));
        self.module_of(from).bindings.iter().any(is_own)
    }

    /// The function that a dotted path such as `shop.tools.refund` names, as a tool.
    pub fn tool_at(&self, dotted: &str, near: &Place) -> Option<crate::model::Tool> {
        static NO_FRAMEWORK: crate::rules::Framework = crate::rules::Blank::BLANK;
        let (module, name) = dotted.rsplit_once('.')?;
        let from = Source::new(&near.source.repository, &format!("{}.py", near.path()), String::new()).top();
        let value = self.resolve(&self.bindings(name, &self.local_module(module, &from)?).pop()?);
        let setting = toolbox::Setting { framework: &NO_FRAMEWORK, has_session: &|| false, prompt: "" };
        Some(self.tool(&syntax::Entry { key: String::new(), value, place: near.clone() }, &setting)?.tool)
    }
}
