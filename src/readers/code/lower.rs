//! Turns a tree-sitter tree of either language into a [`Module`].

use std::ops::Range;
use std::sync::Arc;

use tree_sitter::{Node, Parser};

use super::syntax::*;
use crate::files::Source;
use crate::model::Place;

/// Code nested deeper is not followed.
const DEEPEST: usize = 150;

pub fn module(source: &Arc<Source>) -> Module {
    let language = match source.path.rsplit('.').next() {
        Some("py") => tree_sitter_python::LANGUAGE,
        Some("ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        _ => tree_sitter_typescript::LANGUAGE_TSX,
    };
    let mut parser = Parser::new();
    let Some(tree) = parser.set_language(&language.into()).ok().and_then(|()| parser.parse(&source.text, None)) else {
        return Module::default();
    };
    let whole = 0..usize::MAX;
    let mut lowering = Lowering {
        source,
        module: Module::default(),
        scope: whole.clone(),
        class: whole,
        in_class_body: false,
        results: Vec::new(),
        depth: 0,
    };
    lowering.lower(tree.root_node());
    lowering.module.calls.sort_by_key(|call| call.place.start);
    Module { has_errors: tree.root_node().has_error(), ..lowering.module }
}

struct Lowering<'a> {
    source: &'a Arc<Source>,
    module: Module,
    scope: Range<usize>,
    class: Range<usize>,
    in_class_body: bool,
    /// What the function being read returns.
    results: Vec<Expr>,
    depth: usize,
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn field<'t>(node: Node<'t>, names: &[&str]) -> Option<Node<'t>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

impl<'a> Lowering<'a> {
    fn place(&self, node: Node) -> Place {
        self.source.place(node.byte_range())
    }

    fn text(&self, node: Node) -> &'a str {
        self.source.text.get(node.byte_range()).unwrap_or_default()
    }

    fn make(&self, shape: Shape, node: Node) -> Expr {
        Arc::new(Expression { shape, place: self.place(node) })
    }

    fn bind(&mut self, name: &str, value: Expr) {
        let attribute =
            name.strip_prefix("self.").or(name.strip_prefix("this.")).or(self.in_class_body.then_some(name));
        let (name, scope) = attribute
            .map_or_else(|| (name.to_owned(), self.scope.clone()), |name| (format!("self.{name}"), self.class.clone()));
        self.module.bindings.push(Binding { name, scope, value });
    }

    fn lower_field(&mut self, node: Node, names: &[&str]) -> Expr {
        field(node, names).map(|inner| self.lower(inner)).unwrap_or_else(|| self.make(Shape::Other, node))
    }

    fn lower(&mut self, node: Node) -> Expr {
        if self.depth > DEEPEST {
            return self.make(Shape::Other, node);
        }
        self.depth += 1;
        let lowered = self.expression(node).unwrap_or_else(|| self.statement(node));
        self.depth -= 1;
        lowered
    }

    fn expression(&mut self, node: Node) -> Option<Expr> {
        let shape = match node.kind() {
            "identifier" | "shorthand_property_identifier" => Shape::Name(self.text(node).to_owned()),
            "this" => Shape::Name("self".to_owned()),
            "string" | "template_string" => {
                let written = self.text(node);
                let quoted = written.trim_start_matches(char::is_alphabetic);
                let marks = if quoted.len() >= 6 && (quoted.starts_with("\"\"\"") || quoted.starts_with("'''")) {
                    3
                } else {
                    1
                };
                Shape::Text(
                    self.place(node).part(written.len() - quoted.len() + marks..written.len().saturating_sub(marks)),
                )
            }
            "integer" | "float" | "number" => {
                self.text(node).replace('_', "").parse::<f64>().map_or(Shape::Other, |_| Shape::Number)
            }
            "true" | "false" => Shape::Flag(node.kind() == "true"),
            "none" | "null" | "undefined" => Shape::Nothing,
            "list"
            | "tuple"
            | "set"
            | "array"
            | "concatenated_string"
            | "binary_operator"
            | "boolean_operator"
            | "binary_expression"
            | "expression_list" => Shape::List(children(node).into_iter().map(|item| self.lower(item)).collect()),
            "conditional_expression" | "ternary_expression" => {
                let mut parts: Vec<Expr> = children(node).into_iter().map(|part| self.lower(part)).collect();
                parts.remove(usize::from(node.kind() == "conditional_expression").min(parts.len().checked_sub(1)?));
                Shape::List(parts)
            }
            "list_comprehension" | "dictionary_comprehension" | "generator_expression" => {
                self.lower_field(node, &["body"]);
                return children(node)
                    .into_iter()
                    .find(|part| part.kind() == "for_in_clause")
                    .map(|clause| self.lower_field(clause, &["right"]));
            }
            "await"
            | "await_expression"
            | "parenthesized_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression"
            | "list_splat"
            | "spread_element"
            | "dictionary_splat" => {
                return children(node).first().map(|inner| self.lower(*inner));
            }
            "dictionary" | "object" => Shape::Map(self.entries(node)),
            "attribute" | "member_expression" => Shape::Member(
                self.lower_field(node, &["object"]),
                self.text(field(node, &["attribute", "property"])?).to_owned(),
            ),
            "subscript" | "subscript_expression" => {
                let (owner, index) =
                    (self.lower_field(node, &["value", "object"]), self.lower_field(node, &["subscript", "index"]));
                // Anything but a key is a type argument, or a choice among the items.
                let Shape::Text(key) = &index.shape else { return Some(owner) };
                Shape::Member(owner, key.text().to_owned())
            }
            "call" | "call_expression" | "new_expression" => {
                let callee = self.lower_field(node, &["function", "constructor"]);
                Shape::Call(
                    callee,
                    field(node, &["arguments"]).map(|arguments| self.entries(arguments)).unwrap_or_default(),
                )
            }
            "function_definition"
            | "function_declaration"
            | "function_expression"
            | "generator_function_declaration"
            | "arrow_function"
            | "lambda"
            | "method_definition" => return Some(self.function(node, Vec::new())),
            _ => return None,
        };
        let lowered = self.make(shape, node);
        match &lowered.shape {
            Shape::Call(callee, arguments) => {
                match (callee.dotted().as_str(), arguments.first().map(|argument| &argument.value.shape)) {
                    ("require", Some(Shape::Text(module))) => {
                        return Some(self.make(Shape::Import(module.text().to_owned(), String::new()), node));
                    }
                    _ => self.module.calls.push(lowered.clone()),
                }
            }
            Shape::Map(_) => self.module.maps.push(lowered.clone()),
            _ => {}
        }
        Some(lowered)
    }

    fn entries(&mut self, node: Node) -> Vec<Entry> {
        let is_map = matches!(node.kind(), "dictionary" | "object");
        let entry = |part: Node| {
            let key = field(part, &["key", "name"])
                .filter(|_| matches!(part.kind(), "pair" | "keyword_argument" | "method_definition"));
            let value = field(part, &["value"]).filter(|_| key.is_some()).unwrap_or(part);
            let name = match part.kind() {
                "shorthand_property_identifier" => self.text(part),
                "dictionary_splat" => SPREAD,
                "spread_element" if is_map => SPREAD,
                _ => key.map_or("", |key| self.text(key).trim_matches(['"', '\''])),
            };
            Entry { key: name.to_owned(), value: self.lower(value), place: self.place(key.unwrap_or(part)) }
        };
        children(node).into_iter().map(entry).collect()
    }

    fn function(&mut self, node: Node, decorators: Vec<Expr>) -> Expr {
        let name = field(node, &["name"]);
        let outer = (
            std::mem::replace(&mut self.scope, node.byte_range()),
            std::mem::take(&mut self.results),
            std::mem::take(&mut self.in_class_body),
        );
        let listed = field(node, &["parameters"])
            .map(children)
            .or(field(node, &["parameter"]).map(|only| vec![only]))
            .unwrap_or_default();
        let mut parameters = Vec::new();
        for (position, parameter) in listed
            .into_iter()
            .filter(|parameter| self.text(*parameter) != "self")
            .collect::<Vec<_>>()
            .into_iter()
            .enumerate()
        {
            let pattern = field(parameter, &["pattern", "name"])
                .or(parameter.named_child(0).filter(|_| parameter.kind() == "typed_parameter"))
                .unwrap_or(parameter);
            let default = field(parameter, &["value"]).map(|value| self.lower(value));
            let names = if pattern.kind() == "object_pattern" { children(pattern) } else { vec![pattern] };
            for own in names {
                let name = self.text(field(own, &["key", "left"]).unwrap_or(own));
                parameters.push((name.to_owned(), self.place(if own == pattern { parameter } else { own })));
                self.bind(name, self.make(Shape::Parameter(position, default.clone()), own));
            }
        }
        let body = field(node, &["body"]).unwrap_or(node);
        let value = if body == node { self.make(Shape::Other, node) } else { self.lower(body) };
        self.results.extend((!body.kind().contains("block")).then_some(value));
        let first = body
            .named_child(0)
            .and_then(|statement| statement.named_child(0))
            .filter(|first| first.kind() == "string" && body.kind() == "block");
        let description = first
            .map_or("", |text| self.text(text).trim_start_matches(char::is_alphabetic).trim_matches(['"', '\'']))
            .trim()
            .to_owned();
        let results = std::mem::replace(&mut self.results, outer.1);
        (self.scope, self.in_class_body) = (outer.0, outer.2);
        let name_place = name.map_or_else(|| self.place(node).point(), |name| self.place(name));
        let function = Function {
            name: name.map_or("", |name| self.text(name)).to_owned(),
            name_place,
            parameters,
            decorators,
            description,
            body: self.place(body),
            results,
        };
        let lowered = self.make(Shape::Function(function), node);
        if let Some(name) = name.filter(|_| {
            node.parent().is_none_or(|parent| node.kind() != "method_definition" || parent.kind() != "object")
        }) {
            self.bind(self.text(name), lowered.clone());
        }
        lowered
    }

    fn statement(&mut self, node: Node) -> Expr {
        match (node.kind(), field(node, &["definition"])) {
            ("decorated_definition", Some(definition)) if definition.kind() == "function_definition" => {
                let decorators = children(node)
                    .into_iter()
                    .filter(|part| part.kind() == "decorator")
                    .filter_map(|part| part.named_child(0))
                    .map(|part| self.lower(part))
                    .collect();
                return self.function(definition, decorators);
            }
            ("class_definition" | "class_declaration", _) => self.class(node),
            (
                "assignment"
                | "assignment_expression"
                | "variable_declarator"
                | "public_field_definition"
                | "augmented_assignment",
                _,
            ) => self.assignment(node),
            ("as_pattern", _) => {
                let value = node.named_child(0).map(|value| self.lower(value));
                value
                    .zip(field(node, &["alias"]))
                    .into_iter()
                    .for_each(|(value, alias)| self.bind(self.text(alias), value));
            }
            ("return_statement", _) => {
                let value = children(node).first().map(|value| self.lower(*value));
                self.results.extend(value);
            }
            ("import_statement" | "import_from_statement", _) => self.import(node),
            ("export_statement", _) if field(node, &["source"]).is_some() => self.import(node),
            ("export_statement", _) if self.text(node).starts_with("export default") => {
                let value = self.lower_field(node, &["value", "declaration"]);
                self.bind("default", value);
            }
            ("interface_declaration" | "type_alias_declaration" | "type_annotation" | "jsx_element", _) => {}
            _ => children(node).into_iter().for_each(|child| drop(self.lower(child))),
        }
        self.make(Shape::Other, node)
    }

    fn class(&mut self, node: Node) {
        let Some(name) = field(node, &["name"]) else { return };
        self.bind(
            self.text(name),
            self.make(
                Shape::Class(ClassDefinition { name: self.text(name).to_owned(), name_place: self.place(name) }),
                node,
            ),
        );
        let outer =
            (std::mem::replace(&mut self.class, node.byte_range()), std::mem::replace(&mut self.in_class_body, true));
        self.lower_field(node, &["body"]);
        (self.class, self.in_class_body) = outer;
    }

    fn assignment(&mut self, node: Node) {
        let (Some(target), Some(_)) = (field(node, &["left", "name"]), field(node, &["right", "value"])) else {
            return;
        };
        let value = self.lower_field(node, &["right", "value"]);
        match target.kind() {
            "object_pattern" => {
                for part in children(target) {
                    let (key, name) = (
                        field(part, &["key", "left"]).unwrap_or(part),
                        field(part, &["value", "left"]).unwrap_or(part),
                    );
                    self.bind(
                        self.text(name),
                        self.make(Shape::Member(value.clone(), self.text(key).to_owned()), part),
                    );
                }
            }
            // `options["tools"] = x` adds to a map as `options.update(tools=x)` does.
            "subscript" | "attribute" | "member_expression"
                if !self.text(target).starts_with("self.") && !self.text(target).starts_with("this.") =>
            {
                let lowered = self.lower(target);
                if let Shape::Member(owner, key) = &lowered.shape {
                    let argument = Entry { key: key.clone(), value, place: self.place(target) };
                    let call = self.make(
                        Shape::Call(
                            self.make(Shape::Member(owner.clone(), "update".to_owned()), target),
                            vec![argument],
                        ),
                        node,
                    );
                    self.module.calls.push(call);
                }
            }
            _ => self.bind(self.text(target), value),
        }
    }

    fn import(&mut self, node: Node) {
        let from = field(node, &["module_name", "source"]);
        let module = from.map_or("", |from| self.text(from).trim_matches(['"', '\'']));
        let mut pending: Vec<Node> = children(node).into_iter().filter(|part| Some(*part) != from).collect();
        if pending.is_empty() {
            self.bind("*", self.make(Shape::Import(module.to_owned(), String::new()), node));
        }
        while let Some(part) = pending.pop() {
            let own = self.text(field(part, &["name"]).unwrap_or(part));
            let local = field(part, &["alias"]).map_or(own, |alias| self.text(alias));
            let (local, module, name) = match (part.kind(), from) {
                ("import_clause" | "named_imports" | "export_clause", _) => {
                    pending.extend(children(part));
                    continue;
                }
                ("wildcard_import", _) => ("*", module, ""),
                ("namespace_import" | "namespace_export", _) => {
                    (part.named_child(0).map_or("", |name| self.text(name)), module, "")
                }
                ("identifier", _) => (local, module, "default"),
                // `import a.b` binds `a`.
                (_, None) if local == own => {
                    (own.split('.').next().unwrap_or_default(), own.split('.').next().unwrap_or_default(), "")
                }
                (_, None) => (local, own, ""),
                _ => (local, module, own),
            };
            self.bind(local, self.make(Shape::Import(module.to_owned(), name.to_owned()), part));
        }
    }
}
