//! Asks the compiler how a header's declarations compare with ours.
//!
//! Each question is a constant expression in an `asm` statement, so its answer stands in the
//! assembly that the compiler prints.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::outline::Outline;
use super::{HeaderError, compiler};
use crate::Profile;
use crate::declared::{self, Function, Record};

const ANSWER: &str = "memcts-answer ";

/// Whether a `const` that only one side has is a difference. It changes nothing in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Constness {
    /// It is none.
    Ignored,
    /// It is one, as when our own declarations are on trial.
    Compared,
}

/// One `ur_api.h`, measured.
#[derive(Debug)]
pub struct Header {
    pub(super) path: PathBuf,
    outline: Outline,
    /// By the expression that was asked.
    answers: HashMap<String, u32>,
}

impl Header {
    /// Measures the header that [`find`](super::find) finds at `path`.
    ///
    /// # Errors
    /// When there is no header or no C compiler, or the header does not compile.
    pub fn read(path: &Path, constness: Constness) -> Result<Self, HeaderError> {
        let path = super::find(path)?;
        let code = compiler::preprocess(&path)?;
        let mut header = Self {
            outline: Outline::of(&code),
            path,
            answers: HashMap::new(),
        };
        let questions = header.questions();
        let prelude = match constness {
            Constness::Ignored => "#define const",
            Constness::Compared => "",
        };
        let mut source = format!("{prelude}\n{code}void memcts_measure(void) {{\n");
        for (
            number,
            Question {
                expression,
                of_macro,
            },
        ) in questions.iter().enumerate()
        {
            let value = format!("(long long)(unsigned)({expression})");
            let asm = format!(
                "__asm__ volatile(\"\\n.ascii \\\"{ANSWER}{number} %0\\\"\" : : \"i\"({value}));"
            );
            let _ = match of_macro {
                Some(name) => writeln!(source, "#ifdef {name}\n{asm}\n#endif"),
                None => writeln!(source, "{asm}"),
            };
        }
        let assembly = compiler::compile(&header.path, &(source + "}\n"))?;
        let answer = |line: &str| {
            let (number, value) = line.split_once(ANSWER)?.1.split_once(' ')?;
            // Assemblers write a constant as `$7`, `#7` or `7`.
            let value = value
                .trim_matches(|c: char| !c.is_ascii_digit())
                .parse()
                .ok()?;
            Some((
                questions
                    .get(number.parse::<usize>().ok()?)?
                    .expression
                    .clone(),
                value,
            ))
        };
        header.answers = assembly.lines().filter_map(answer).collect();
        Ok(header)
    }

    fn questions(&self) -> Vec<Question> {
        let enums = self.outline.members.values().flatten();
        let mut plain: Vec<_> = enums.filter(|it| it.starts_with("UR_")).cloned().collect();
        let sized = sizes().into_iter().filter(|(name, _)| self.has(name));
        plain.extend(sized.map(|(name, size)| size_question(name, size)));
        plain.extend(declared::records().filter_map(|it| self.layout_question(&it)));
        let older = Profile::ALL
            .iter()
            .flat_map(|&it| declared::older::functions(it));
        let functions = declared::current_functions().into_iter().chain(older);
        plain.extend(functions.filter_map(|it| self.signature_question(&it)));

        let masks = declared::flags().map(|it| (it.mask.0.to_owned(), it.mask.0));
        let strings = declared::strings().map(|(name, text)| (string_question(name, text), name));
        let of_macros = masks
            .chain(strings)
            .map(|(expression, name)| (expression, Some(name)));
        let all = plain.into_iter().map(|it| (it, None)).chain(of_macros);
        all.map(|(expression, of_macro)| Question {
            expression,
            of_macro,
        })
        .collect()
    }

    /// Nothing, if it is plain without asking that the header's record is not ours.
    fn layout_question(&self, record: &Record) -> Option<String> {
        let &Record {
            name,
            size,
            alignment,
            ref fields,
        } = record;
        let theirs = self.members(name);
        let ours: Vec<_> = fields
            .iter()
            .map(|it| it.0.trim_start_matches("r#"))
            .collect();
        let mut conditions = vec![
            size_question(name, size),
            format!("_Alignof({name}) == {alignment}"),
        ];
        for (index, (_, rust_type, offset)) in fields.iter().enumerate() {
            // A field may have been renamed, but two must not have changed places.
            let renamed = theirs.get(index).filter(|it| !ours.contains(&it.as_str()));
            let field = theirs.iter().find(|it| *it == ours[index]).or(renamed)?;
            conditions.push(format!("__builtin_offsetof({name}, {field}) == {offset}"));
            conditions.push(type_question(
                &format!("(({name} *)0)->{field}"),
                &self.c_type(rust_type)?,
            ));
        }
        // A further field may hide in what is padding to us.
        let is_union = declared::unions().any(|it| it.name == name);
        (is_union || theirs.len() == ours.len()).then(|| conditions.join(" && "))
    }

    fn signature_question(&self, function: &Function) -> Option<String> {
        let arguments: Option<Vec<_>> = function
            .arguments
            .iter()
            .map(|it| self.c_type(it))
            .collect();
        let arguments = Some(arguments?.join(", ")).filter(|it| !it.is_empty());
        let signature = format!(
            "{} ({})",
            self.c_type("ur_result_t")?,
            arguments.as_deref().unwrap_or("void")
        );
        self.has(function.name)
            .then(|| type_question(function.name, &signature))
    }

    /// Nothing, if the type is one of UR's that this header lacks.
    fn c_type(&self, rust: &str) -> Option<String> {
        let name = base_type(rust);
        (!name.starts_with("ur_") && !name.starts_with("memcts_") || self.has(name))
            .then(|| declared::in_c(rust))
    }

    fn holds(&self, question: Option<String>) -> bool {
        question.is_some_and(|it| self.value(&it) == Some(1))
    }

    /// Whether the header declares something of this name.
    pub(super) fn has(&self, name: &str) -> bool {
        self.outline.names.contains(name)
    }

    /// The header's own constants of an enum, or its fields of a record.
    pub(super) fn members(&self, name: &str) -> &[String] {
        self.outline.members.get(name).map_or(&[], Vec::as_slice)
    }

    /// The value of one of its constants or masks.
    pub(super) fn value(&self, name: &str) -> Option<u32> {
        self.answers.get(name).copied()
    }

    pub(super) fn has_signature(&self, function: &Function) -> bool {
        self.holds(self.signature_question(function))
    }

    pub(super) fn has_layout(&self, record: &Record) -> bool {
        self.holds(self.layout_question(record))
    }

    /// Our handles, enums and flags that have another size in the header.
    pub(super) fn resized_types(&self) -> impl Iterator<Item = &'static str> {
        let differs = |&(name, size): &(&str, _)| {
            self.has(name) && !self.holds(Some(size_question(name, size)))
        };
        sizes().into_iter().filter(differs).map(|(name, _)| name)
    }

    /// Our string constants that the header lacks or spells otherwise.
    pub(super) fn other_strings(&self) -> impl Iterator<Item = &'static str> {
        let differs = |&(name, text): &(&str, _)| !self.holds(Some(string_question(name, text)));
        declared::strings()
            .into_iter()
            .filter(differs)
            .map(|(name, _)| name)
    }
}

struct Question {
    expression: String,
    /// The macro that it is about, which only the preprocessor can say exists.
    of_macro: Option<&'static str>,
}

fn sizes() -> Vec<(&'static str, usize)> {
    let enums = declared::enums().map(|it| (it.name, it.size));
    let flags = declared::flags().map(|it| (it.name, size_of::<u32>()));
    declared::scalars()
        .into_iter()
        .chain(enums)
        .chain(flags)
        .collect()
}

fn size_question(name: &str, size: usize) -> String {
    format!("sizeof({name}) == {size}")
}

fn type_question(expression: &str, c_type: &str) -> String {
    format!("__builtin_types_compatible_p(__typeof__({expression}), {c_type})")
}

fn string_question(name: &str, text: &std::ffi::CStr) -> String {
    format!("__builtin_strcmp({name}, {text:?}) == 0")
}

/// `ur_x_t`, of `*mut *const ur_x_t`.
pub(super) fn base_type(rust: &str) -> &str {
    rust.rsplit(char::is_whitespace).next().unwrap_or(rust)
}
