//! Error messages that carry option names as data, so that each interface prints its own spelling.

use std::fmt::{self, Display};

/// Text that may mention options. It displays them as the command's flags.
///
/// ```
/// use propagraph::Message;
///
/// // A plain string is all text, whatever it contains.
/// let message = Message::from("--header is not a number");
/// assert_eq!(message.render(&|_, _| unreachable!()), "--header is not a number");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    Option { name: &'static str, value: Option<String> },
}

/// Builds a [`Message`] from a `&'static str` template and one argument for each `{}`.
///
/// In the template, `--header` is an option, and `--format=metis` or `--weight-column={}` is an
/// option with a value. Arguments are never parsed: a `Message` is inserted with its options, and
/// anything else that is `Display` as text. There are no named arguments or format specifiers.
macro_rules! message {
    ($template:expr $(, $argument:expr)* $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::util::message::ToMessage as _;
        $crate::Message::from_template($template, vec![$($argument.to_message()),*])
    }};
}
pub(crate) use message;

/// Converts an argument of [`message!`]. The inherent `Message::to_message` takes precedence.
pub(crate) trait ToMessage: Display {
    fn to_message(&self) -> Message {
        self.to_string().into()
    }
}

impl<T: Display + ?Sized> ToMessage for T {}

impl Message {
    /// The text, with each option spelled by `spell_option(name, value)`. The name is the flag
    /// without its leading dashes, such as `no-header`, `weight-column` or `points`.
    pub fn render(&self, spell_option: &dyn Fn(&str, Option<&str>) -> String) -> String {
        let render_part = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Option { name, value } => spell_option(name, value.as_deref()),
        };
        self.0.iter().map(render_part).collect()
    }

    #[cfg(feature = "io")]
    pub(crate) fn to_message(&self) -> Self {
        self.clone()
    }

    pub(crate) fn from_template(template: &'static str, arguments: Vec<Self>) -> Self {
        debug_assert_eq!(template.matches('{').count(), arguments.len(), "{template}");
        let (mut parts, mut rest, mut arguments) = (Vec::new(), template, arguments.into_iter());
        while let Some(start) = ["{}", "--"].iter().filter_map(|token| rest.find(token)).min() {
            parts.push(Part::Text(rest[..start].into()));
            let is_argument = rest[start..].starts_with("{}");
            rest = &rest[start + 2..];
            if is_argument {
                parts.extend(arguments.next().unwrap_or_default().0);
                continue;
            }
            let (name, mut value) = (take_word(&mut rest), None);
            if let Some(after) = rest.strip_prefix("={}") {
                (value, rest) = (arguments.next().map(|argument| argument.to_string()), after);
            } else if let Some(after) = rest.strip_prefix('=') {
                rest = after;
                value = Some(take_word(&mut rest).to_owned());
            }
            parts.push(Part::Option { name, value });
        }
        parts.push(Part::Text(rest.into()));
        Self(parts)
    }
}

/// Takes the first character, which may be the `,` of `--decimal=,`, and the rest of its word.
fn take_word(text: &mut &'static str) -> &'static str {
    let end = text.char_indices().skip(1).find(|&(_, c)| !c.is_ascii_alphanumeric() && c != '-');
    let word;
    (word, *text) = text.split_at(end.map_or(text.len(), |(index, _)| index));
    word
}

impl Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_shell_safe = |c: char| c.is_alphanumeric() || "-_.,:/+".contains(c);
        formatter.write_str(&self.render(&|name, value| match value {
            None => format!("--{name}"),
            // After a space, the value would be parsed as a flag.
            Some(value) if value.starts_with("--") && value.chars().all(is_shell_safe) => {
                format!("--{name}={value}")
            }
            Some(value) if !value.is_empty() && value.chars().all(is_shell_safe) => {
                format!("--{name} {value}")
            }
            Some(value) => format!("--{name} '{}'", value.replace('\'', r"'\''")),
        }))
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Part::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<fmt::Arguments<'_>> for Message {
    fn from(text: fmt::Arguments<'_>) -> Self {
        text.to_string().into()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_options_of_the_template_are_respelled() {
        let advice = message!("pass --decimal=, or --weight-column={} (--format=mtx)", "a b");
        let message = message!("{} on line {}: {}, or --no-header", "--header {}", 3, advice);
        assert_eq!(
            message.to_string(),
            "--header {} on line 3: pass --decimal , or --weight-column 'a b' (--format mtx), \
             or --no-header"
        );
        assert_eq!(
            message.render(&|name, value| format!("<{name}|{}>", value.unwrap_or("none"))),
            "--header {} on line 3: pass <decimal|,> or <weight-column|a b> (<format|mtx>), \
             or <no-header|none>"
        );
    }
}
