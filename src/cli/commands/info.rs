use crate::Result;
use crate::metrics::Description;
use clap::Args;

use crate::cli::context::{Context, write_all};
use crate::cli::flags::{Destination, LabelledInput};

/// Describe a graph: size, degrees, components, weights, relations, and how often labelled neighbours agree
#[derive(Args)]
#[command(after_help = "Example:\n  propagraph info edges.tsv --labels truth.csv")]
pub struct Info {
    #[command(flatten)]
    destination: Destination,

    #[command(flatten)]
    source: LabelledInput,
}

impl Info {
    pub fn run(self, context: &Context) -> Result<()> {
        let output = self.destination.open(&self.source.list_paths())?;
        output.check_format(&["txt"])?;
        let (input, labels) = self.source.read(context)?;
        let description =
            Description::of(&input.named.graph, labels.as_ref().map(|labels| &labels.seeds))?;
        let mut text = description.to_string();
        let names = &input.named.names;
        for (side, name) in names.side_names().into_iter().flatten().enumerate() {
            let node_count = names.list_side_nodes(side).len();
            text += &format!("side        {}: {node_count} nodes\n", name.escape_debug());
        }
        for relation in input.named.graph.relations() {
            let (name, edge_count) = (relation.name().escape_debug(), relation.edge_count());
            let direction = if relation.is_directed() { "directed" } else { "undirected" };
            text += &format!("relation    {name}: {edge_count} {direction} edges\n");
        }
        if let Some(features) = input.to_dataset()?.features() {
            let row_count =
                (0..features.node_count()).filter(|&node| features.has_row(node)).count();
            text += &format!("features    {}, for {row_count} nodes\n", features.column_count());
        }
        write_all(output, text)
    }
}
