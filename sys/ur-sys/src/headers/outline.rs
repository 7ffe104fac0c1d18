//! The names that a preprocessed header declares. Asking the compiler about any other is an error.

use std::collections::{HashMap, HashSet};

#[derive(Debug, Default)]
pub(super) struct Outline {
    /// Every identifier.
    pub names: HashSet<String>,
    /// The constants of each enum and the fields of each struct and union, by its tag and its alias.
    pub members: HashMap<String, Vec<String>>,
}

impl Outline {
    pub fn of(preprocessed: &str) -> Self {
        let code = preprocessed
            .lines()
            .filter(|it| !it.trim_start().starts_with('#'));
        let tokens: Vec<_> = code.flat_map(tokens).collect();
        let mut outline = Self {
            names: tokens
                .iter()
                .filter(|it| is_name(it))
                .map(|it| it.to_string())
                .collect(),
            ..Self::default()
        };
        for start in 0..tokens.len() {
            let (is_enum, tag, body) = match &tokens[start..] {
                [kind @ ("enum" | "struct" | "union"), "{", body @ ..] => {
                    (*kind == "enum", None, body)
                }
                [kind @ ("enum" | "struct" | "union"), tag, "{", body @ ..] => {
                    (*kind == "enum", Some(tag), body)
                }
                _ => continue,
            };
            let (own, after) = outermost(body);
            let members: Vec<_> = match is_enum {
                true => own
                    .split(|&it| it == ",")
                    .filter_map(<[_]>::first)
                    .collect(),
                false => own
                    .split(|&it| it == ";" || it == ",")
                    .filter_map(<[_]>::last)
                    .collect(),
            };
            for name in tag.into_iter().chain(after.first()) {
                let members = members.iter().map(|it| it.to_string());
                outline.members.insert(name.to_string(), members.collect());
            }
        }
        outline
    }
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| is_word_character(c) && !c.is_ascii_digit())
}

/// Words, and single other characters.
fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let word = line.find(|c| !is_word_character(c)).unwrap_or(line.len());
        let token;
        (token, line) = line.split_at(word.max(line.chars().next()?.len_utf8()));
        Some(token)
    })
}

/// The tokens of a body that are in no further brackets, and those after its closing brace.
fn outermost<'a, 'b>(body: &'a [&'b str]) -> (Vec<&'b str>, &'a [&'b str]) {
    let (mut own, mut depth) = (Vec::new(), 0);
    for (index, &token) in body.iter().enumerate() {
        match token {
            "}" if depth == 0 => return (own, &body[index + 1..]),
            "{" | "(" | "[" => depth += 1,
            "}" | ")" | "]" => depth -= 1,
            _ if depth == 0 && token != "__attribute__" => own.push(token),
            _ => {}
        }
    }
    (own, &[])
}

#[test]
fn members_are_found_under_the_tag_and_the_alias() {
    let outline = Outline::of(
        "#pragma region hidden\n\
         typedef enum tag { A = (1 << 0), B __attribute__((x(1, 2))) = 2, } alias;\n\
         typedef struct { const char *name; union { int inner; } value; int row[4]; } record;",
    );
    assert_eq!(outline.members["tag"], ["A", "B"]);
    assert_eq!(outline.members["alias"], ["A", "B"]);
    assert_eq!(outline.members["record"], ["name", "value", "row"]);
    assert!(outline.names.contains("inner") && !outline.names.contains("hidden"));
}
