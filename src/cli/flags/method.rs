//! The parameters of the methods.

use super::files::parse_byte_size;
use crate::cli::context::Context;
use crate::method::{Method, OPTIONS, OptionSpec, Options, ValueKind};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

const HEADING: &str = "Method parameters (each has a default that needs no tuning)";

/// A parser of method names, which also lists them in the help and in shell completions.
pub fn build_method_parser() -> impl TypedValueParser<Value = Method> {
    PossibleValuesParser::new(Method::ALL.iter().map(|method| method.name()))
        .try_map(|name| name.parse::<Method>())
}

/// One flag for each row of [`OPTIONS`].
pub struct MethodOptions(Options);

impl MethodOptions {
    /// Also makes `--memory` apply to the graph that `context` reads later.
    pub fn to_options(&self, context: &Context) -> Options {
        self.0.memory.inspect(|&memory| _ = context.memory.set(memory));
        Options { seed: context.seed, ..self.0.clone() }
    }
}

fn build_flag(spec: &'static OptionSpec) -> Arg {
    let (mut long, mut help) = (spec.name.replace('_', "-"), spec.help.to_owned());
    let validate = |text: &str| Options::default().set(spec.name, text).map(|()| text.to_owned());
    let flag = Arg::new(spec.name).help_heading(HEADING).value_parser(validate);
    let flag = match spec.kind {
        ValueKind::Integer => flag.value_name("N"),
        ValueKind::Bytes => {
            let parse = |text: &str| parse_byte_size(text).map(|bytes| bytes.to_string());
            flag.value_name("SIZE").value_parser(parse)
        }
        ValueKind::Real => flag.value_name("X"),
        ValueKind::Choice(_) => flag.value_name("NAME"),
        ValueKind::Boolean => {
            (long, help) = (format!("no-{long}"), format!("Disable {}", help.to_lowercase()));
            flag.action(ArgAction::SetFalse)
        }
    };
    if spec.methods != Method::ALL {
        let names: Vec<_> = spec.methods.iter().map(|method| method.name()).collect();
        help = format!("{help} [{}]", names.join(", "));
    }
    flag.long(&*long.leak()).help(help)
}

impl Args for MethodOptions {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(build_flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for MethodOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Options::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for spec in OPTIONS {
            if matches.value_source(spec.name) == Some(ValueSource::CommandLine)
                && let Some(text) = matches.get_one::<String>(spec.name)
            {
                self.0.set(spec.name, text).expect("the flag's parser validated the value");
            }
        }
        Ok(())
    }
}
