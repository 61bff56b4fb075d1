//! Draws explanations as SVG: the paths from a node to its seeds as a tree, and the shares as bars.

use super::explanation::{DisplayNames, Explanation, PathStep, SeedContribution, StepDirection};

const COLUMN_WIDTH: f64 = 190.0;
const ROW_HEIGHT: f64 = 64.0;
const BAR_WIDTH: f64 = 110.0;
const MARGIN: f64 = 100.0;
/// The most edges that are drawn of one path. The middle of a longer path is elided.
const MAX_STEP_COUNT: usize = 4;
const MAX_NAME_WIDTH: usize = 22;
/// Okabe-Ito colours: the explained node, seeds and support, and evidence against.
const BLUE: &str = "#0072b2";
const ORANGE: &str = "#d55e00";
const GREY: &str = "#8c8c8c";

/// An SVG image with one panel for each explanation. It requires the feature `plot`.
pub fn plot_explanations(explanations: &[Explanation], names: DisplayNames<'_>) -> String {
    let paths = explanations.iter().flat_map(|explanation| &explanation.seeds);
    let column_count =
        paths.map(|seed| seed.path.len()).max().unwrap_or(0).clamp(2, MAX_STEP_COUNT);
    let bar_x = 2.0 * MARGIN + column_count as f64 * COLUMN_WIDTH;
    let mut canvas = Canvas { names, elements: Vec::new(), bar_x, y: 0.0 };
    explanations.iter().for_each(|explanation| canvas.draw_panel(explanation));
    let (width, height) = (bar_x + BAR_WIDTH + 210.0, canvas.y.max(1.0));
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         viewBox='0 0 {width} {height}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n{}\n</svg>\n",
        canvas.elements.join("\n")
    )
}

/// A vertex of the tree of paths.
struct Vertex<'a> {
    parent: usize,
    /// The edge from the parent, or `None` for feature similarity.
    step: Option<&'a PathStep>,
    /// The number of edges that it stands for.
    hop_count: usize,
    node: usize,
    depth: usize,
    y: f64,
    is_seed: bool,
}

struct Canvas<'a> {
    names: DisplayNames<'a>,
    elements: Vec<String>,
    bar_x: f64,
    /// The top of the unused area.
    y: f64,
}

impl Canvas<'_> {
    fn draw_panel(&mut self, explanation: &Explanation) {
        let shorten_name = |name: String| shorten(&name, 36);
        let (get_node, get_class) = (self.names.node, self.names.class);
        let heading = explanation.format_heading(DisplayNames {
            node: &|node| shorten_name(get_node(node)),
            class: &|class| shorten_name(get_class(class)),
        });
        self.draw_text((20.0, self.y + 32.0), "font-size='17' font-weight='bold'", &heading, 120);
        self.y += 44.0;
        if !explanation.seeds.is_empty() {
            self.draw_text((self.bar_x, self.y + 8.0), "fill='#555'", "share of the support", 40);
            self.draw_tree(explanation);
        }
        for (name, share) in explanation.sources.iter().filter(|source| source.1.abs() >= 0.005) {
            self.y += 22.0;
            self.draw_text((190.0, self.y + 4.0), "text-anchor='end'", name, MAX_NAME_WIDTH);
            let colour = if *share > 0.0 { BLUE } else { GREY };
            self.draw_bar(
                (200.0, self.y),
                *share,
                colour,
                if *share > 0.0 { "" } else { "against" },
            );
        }
        self.y += 24.0;
    }

    fn draw_tree(&mut self, explanation: &Explanation) {
        // In lexicographic order, paths with a common prefix are adjacent, so no edges cross.
        let mut seeds: Vec<&SeedContribution> = explanation.seeds.iter().collect();
        let find_first_use = |prefix: &[PathStep]| {
            explanation.seeds.iter().position(|seed| seed.path.starts_with(prefix))
        };
        seeds.sort_by_cached_key(|seed| {
            let prefixes = (1..=seed.path.len()).map(|end| find_first_use(&seed.path[..end]));
            (seed.path.is_empty(), prefixes.collect::<Vec<_>>())
        });
        let (node, y) = (explanation.node, self.y + 40.0);
        let mut tree =
            vec![Vertex { parent: 0, step: None, hop_count: 0, node, depth: 0, y, is_seed: false }];
        for (row, seed) in seeds.iter().enumerate() {
            let y = y + row as f64 * ROW_HEIGHT;
            let kept_count = seed.path.len().clamp(1, MAX_STEP_COUNT) - 1;
            let first_steps = seed.path[..kept_count].iter().map(|step| (Some(step), 1, step.node));
            let last_step = (seed.path.last(), seed.path.len() - kept_count, seed.node);
            let mut parent = 0;
            for (index, (step, hop_count, node)) in first_steps.chain([last_step]).enumerate() {
                let is_same =
                    |v: &Vertex<'_>| (v.parent, v.node, v.hop_count) == (parent, node, hop_count);
                parent = tree.iter().position(is_same).unwrap_or_else(|| {
                    tree.push(Vertex {
                        parent,
                        step,
                        hop_count,
                        node,
                        depth: index + 1,
                        y,
                        is_seed: false,
                    });
                    tree.len() - 1
                });
            }
            tree[parent].is_seed = true;
            let mut captions: Vec<_> = seed.class.map(self.names.class).into_iter().collect();
            captions.extend(seed.has_similar_features().then(|| "features".into()));
            let (start, end) = (get_x(&tree[parent]) + 14.0, self.bar_x - 8.0);
            self.elements.push(format!(
                "<path d='M{start} {y}H{end}' stroke='#ddd' stroke-dasharray='1 3'/>"
            ));
            self.draw_bar((self.bar_x, y), seed.share, ORANGE, &captions.join(", "));
        }
        tree[1..].iter().for_each(|vertex| self.draw_edge(&tree[vertex.parent], vertex));
        for vertex in &tree {
            let (x, y, is_root) = (get_x(vertex), vertex.y, vertex.depth == 0);
            let neighbour_count = match vertex.step {
                Some(step) => Some(step.neighbour_count),
                None => is_root.then_some(explanation.neighbour_count),
            };
            let colour = if is_root {
                BLUE
            } else if vertex.is_seed {
                ORANGE
            } else {
                GREY
            };
            self.elements.push(format!("<circle cx='{x}' cy='{y}' r='8' fill='{colour}'/>"));
            let name = (self.names.node)(vertex.node);
            self.draw_text((x, y - 14.0), "text-anchor='middle'", &name, MAX_NAME_WIDTH);
            if let Some(count) = neighbour_count {
                let style = "text-anchor='middle' font-size='10' fill='#555'";
                self.draw_text((x, y + 21.0), style, &format!("degree {count}"), 40);
            }
        }
        self.y += seeds.len() as f64 * ROW_HEIGHT + 16.0;
    }

    /// An elbow from `parent` to `child`, with its relation and direction on the last segment.
    fn draw_edge(&mut self, parent: &Vertex<'_>, child: &Vertex<'_>) {
        let (start, end, y) = (get_x(parent), get_x(child), child.y);
        let step = child.step.filter(|_| child.hop_count == 1);
        let dashes = if step.is_some() { "none" } else { "5 4" };
        let (elbow, middle) = (start + 42.0, (start + 42.0 + end) / 2.0);
        self.elements.push(format!(
            "<path d='M{start} {}H{elbow}V{y}H{end}' fill='none' stroke='{GREY}' stroke-width='1.5' \
             stroke-dasharray='{dashes}'/>",
            parent.y
        ));
        let caption = match (step, child.hop_count) {
            (Some(step), _) => step.relation.clone().unwrap_or_default(),
            (None, 0) => "similar features".into(),
            (None, count) => format!("{count} hops"),
        };
        let style = "text-anchor='middle' font-size='11' font-style='italic' fill='#333'";
        self.draw_text((middle - 14.0, y + 17.0), style, &caption, 16);
        let length = match step.map(|step| step.direction) {
            Some(StepDirection::Forward) => 10.0,
            Some(StepDirection::Backward) => -10.0,
            _ => return,
        };
        let (base, top) = (middle - 14.0 - length / 2.0, y - 5.0);
        self.elements.push(format!("<path d='M{base} {top}v10l{length} -5z' fill='#555'/>"));
    }

    fn draw_bar(&mut self, (x, y): (f64, f64), share: f64, colour: &str, caption: &str) {
        let (top, width) = (y - 7.0, (BAR_WIDTH * share.abs()).round().max(1.0));
        self.elements
            .push(format!("<rect x='{x}' y='{top}' width='{width}' height='14' fill='{colour}'/>"));
        let text = format!("{:.0}% {caption}", 100.0 * share.abs());
        self.draw_text((x + width + 6.0, y + 4.0), "", text.trim_end(), 26);
    }

    /// Draws `text`, shortened to `max_width` characters. The full text is then its tooltip.
    fn draw_text(&mut self, (x, y): (f64, f64), style: &str, text: &str, max_width: usize) {
        let short = shorten(text, max_width);
        let element = format!("<text x='{x}' y='{y}' {style}>{}</text>", escape_xml(&short));
        self.elements.push(match short == text {
            true => element,
            false => format!("<g><title>{}</title>{element}</g>", escape_xml(text)),
        });
    }
}

fn get_x(vertex: &Vertex<'_>) -> f64 {
    MARGIN + vertex.depth as f64 * COLUMN_WIDTH
}

/// Replaces the middle of `text` by an ellipsis, since long ids often share a prefix.
fn shorten(text: &str, max_width: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    // East Asian characters and emoji are twice as wide.
    let is_wide = characters.iter().any(|&character| character >= '\u{2e80}');
    let max_count = if is_wide { max_width / 2 } else { max_width };
    if characters.len() <= max_count {
        return text.into();
    }
    let (head, tail) =
        (&characters[..max_count / 2], &characters[characters.len() - (max_count - 1) / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

fn escape_xml(text: &str) -> String {
    // XML cannot represent most control characters, nor U+FFFE and U+FFFF.
    let is_invalid =
        |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    text.replace(is_invalid, "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
