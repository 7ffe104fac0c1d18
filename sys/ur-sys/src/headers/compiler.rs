//! Runs the machine's C compiler on a header. Nothing is linked, run or written to a file.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::{env, thread};

use super::HeaderError;

/// How many lines of the compiler's complaints are passed on.
const COMPLAINTS: usize = 8;

/// The header with all that it includes, and with its own macros still defined. It has lost its
/// attributes in double brackets, which most compilers take only in C++.
pub(super) fn preprocess(header: &Path) -> Result<String, HeaderError> {
    let mut options = ["-E", "-dD", "-include"].map(OsStr::new).to_vec();
    options.push(header.as_os_str());
    // A header may include its neighbours by the name of their folder.
    for folder in header.ancestors().skip(1).take(2) {
        options.extend([OsStr::new("-idirafter"), folder.as_os_str()]);
    }
    let mut code = String::new();
    for mut line in run(header, &options, "")?.lines() {
        if line.starts_with("#define ") && !line.starts_with("#define UR_")
            || line.starts_with("#undef ")
        {
            line = "";
        }
        while let Some((before, rest)) = line.split_once("[[")
            && let Some((_, after)) = rest.split_once("]]")
        {
            code += before;
            line = after;
        }
        code.extend([line, "\n"]);
    }
    Ok(code)
}

/// The assembly of `source`, which begins with the [preprocessed](preprocess) `header`.
pub(super) fn compile(header: &Path, source: &str) -> Result<String, HeaderError> {
    run(header, &["-S", "-o", "-"].map(OsStr::new), source)
}

fn run(header: &Path, options: &[&OsStr], source: &str) -> Result<String, HeaderError> {
    let named = env::var("CC").ok().filter(|it| !it.trim().is_empty());
    let candidates = named
        .as_deref()
        .map_or(vec!["cc", "gcc", "clang"], |it| vec![it]);
    let mut outputs = candidates.iter().map(|it| output_of(it, options, source));
    let first = outputs.next().expect("there is a candidate");
    let output = first.or_else(|error| outputs.find_map(Result::ok).ok_or(error));
    let output =
        output.map_err(|error| HeaderError::NoCompiler(candidates[0].to_owned(), error))?;
    if !output.status.success() {
        let complaints = String::from_utf8_lossy(&output.stderr);
        let lines = complaints.lines().take(COMPLAINTS);
        let lines: Vec<_> = lines.map(|line| format!("  {line}")).collect();
        return Err(HeaderError::DoesNotCompile(header.into(), lines.join("\n")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// `compiler` may have several words, as `ccache gcc` has.
fn output_of(compiler: &str, options: &[&OsStr], source: &str) -> io::Result<Output> {
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command
        .args(words)
        .args(["-w", "-include", "stdbool.h"])
        .args(options)
        .args(["-x", "c", "-"]);
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn()?;
    let mut input = child.stdin.take().expect("it is piped");
    thread::scope(|scope| {
        // A compiler that stops reading says why.
        scope.spawn(move || input.write_all(source.as_bytes()));
        child.wait_with_output()
    })
}
