//! The subcommands, one per file.

mod audit;
mod cluster;
mod convert;
mod evaluate;
mod explain;
mod info;
mod knn;
mod label;
mod predict;
mod rank;
mod smooth;
mod sparsify;
mod suggest;

use crate::Result;
use crate::io::Output;
use clap::Subcommand;

use crate::cli::context::{Context, write_all};

#[derive(Subcommand)]
pub enum Command {
    Label(label::Label),
    Predict(predict::Predict),
    Smooth(smooth::Smooth),
    Rank(rank::Rank),
    Explain(explain::Explain),
    Suggest(suggest::Suggest),
    Audit(audit::Audit),
    Evaluate(evaluate::Evaluate),
    Cluster(cluster::Cluster),
    Knn(knn::Knn),
    Sparsify(sparsify::Sparsify),
    Info(info::Info),
    Convert(convert::Convert),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example:\n  source <(propagraph completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// `parser` describes the whole command line, for the completion script.
    pub fn run(self, parser: &mut clap::Command, context: &Context) -> Result<()> {
        match self {
            Self::Label(command) => command.run(context),
            Self::Predict(command) => command.run(context),
            Self::Smooth(command) => command.run(context),
            Self::Rank(command) => command.run(context),
            Self::Explain(command) => command.run(context),
            Self::Suggest(command) => command.run(context),
            Self::Audit(command) => command.run(context),
            Self::Evaluate(command) => command.run(context),
            Self::Cluster(command) => command.run(context),
            Self::Knn(command) => command.run(context),
            Self::Sparsify(command) => command.run(context),
            Self::Convert(command) => command.run(context),
            Self::Info(command) => command.run(context),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, parser, "propagraph", &mut script);
                write_all(Output::stdout(), script)
            }
        }
    }
}
