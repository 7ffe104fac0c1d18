//! Commands, dates and first lines, as reports show them.

use chrono::DateTime;

/// Joins words into a command that a POSIX shell splits into the same words.
pub fn shell_command(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+=:,./@%".contains(c);
    let quote = |word: &str| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    let quoted: Vec<_> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

/// The first line of `text`, cut to what fits in a list.
pub(crate) fn brief(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    match line.char_indices().nth(300) {
        Some((cut, _)) => format!("{}...", &line[..cut]),
        None => line.to_owned(),
    }
}

/// `2026-12-25 03:20 UTC`, from seconds since 1970.
pub(crate) fn date_and_time(seconds: u64) -> String {
    let time = DateTime::from_timestamp_secs(seconds.try_into().unwrap_or(i64::MAX));
    time.map_or("an unknown time".to_owned(), |time| {
        time.format("%Y-%m-%d %H:%M UTC").to_string()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_cross_leap_days() {
        assert_eq!(date_and_time(0), "1970-01-01 00:00 UTC");
        assert_eq!(date_and_time(951_868_799), "2000-02-29 23:59 UTC");
        assert_eq!(date_and_time(4_107_542_400), "2100-03-01 00:00 UTC");
        assert_eq!(date_and_time(u64::MAX), "an unknown time");
    }

    #[test]
    fn a_shell_reads_back_the_same_words() {
        let words = ["plain::id", "", "it's", "$(date) `x` *", "a\nb", "~", "#c"];
        let command = format!("printf '%s|' {}", shell_command(words));
        let output = std::process::Command::new("sh")
            .args(["-c", &command])
            .output()
            .unwrap();
        assert_eq!(
            String::from_utf8(output.stdout).unwrap(),
            words.join("|") + "|"
        );
    }
}
