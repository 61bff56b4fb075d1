//! Keyword matching of column names to roles, such as source, weight or label.

/// The meaning of a column, inferred from its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Source,
    Target,
    Weight,
    /// A distance, cost or time, which is not an edge weight.
    Cost,
    /// A statistic that is smaller for more similar nodes, such as a p-value.
    Inverse,
    /// The type of an edge.
    Relation,
    Node,
    Label,
    Value,
    /// A kind of node, such as `user` or `movie`.
    Entity,
    /// An endpoint column of an edge between nodes of the same entity type, such as `manager`.
    Endpoint,
}

/// How well a name matches a role. A better match compares as less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NameMatch {
    /// The whole name is the role's keyword at this index.
    Whole(usize),
    /// One word of the name is the role's keyword at this index.
    Part(usize),
}

impl Role {
    /// The roles whose words mark a row as a header. The words of `Inverse` are too common.
    const HEADER_ROLES: [Self; 8] = [
        Self::Source,
        Self::Target,
        Self::Weight,
        Self::Cost,
        Self::Relation,
        Self::Node,
        Self::Label,
        Self::Value,
    ];

    /// The role's keywords, the most specific first.
    fn words(self) -> &'static str {
        match self {
            Self::Source => {
                "source src from startid fromnodeid node1 nodea id1 vertex1 sender origin citing \
                 orig follower parent start head"
            }
            Self::Target => {
                "target dst dest to endid tonodeid node2 nodeb id2 vertex2 tgt receiver recipient \
                 destination cited followee child end tail"
            }
            Self::Weight => {
                "weight weights wt similarity affinity strength conductance count frequency freq \
                 score value"
            }
            Self::Cost => {
                "cost distance dist length resistance dissimilarity time timestamp date datetime \
                 duration latency delay year seconds minutes hours days km miles metres meters \
                 price"
            }
            Self::Inverse => {
                "pvalue pval padj qvalue qval evalue eval fdr bonferroni significance rank ranking \
                 error err loss penalty divergence deviation difference diff residual mismatch \
                 mismatches gap hop rmse rmsd mse mae uncertainty"
            }
            Self::Relation => "relation predicate interaction relationship rel edgetype",
            Self::Node => "node nodeid id vertex name key index user account item",
            Self::Label => {
                "label labels class classes category community cluster group target type tag tags \
                 department club topic"
            }
            Self::Value => "value values score rating target",
            Self::Entity => {
                "user customer client person member author actor employee student patient player \
                 account item product sku asin isbn movie film anime book song track artist album \
                 playlist video game app package paper article document doc post comment tweet \
                 question page tag hashtag keyword word term topic genre category group forum \
                 subreddit repo project gene protein drug disease compound pathway merchant store \
                 shop business company organization venue restaurant hotel course team skill job \
                 device card order transaction session event doctor physician teacher director \
                 developer reviewer investor school university city country ip domain email phone \
                 address"
            }
            Self::Endpoint => {
                "friend manager supervisor boss mentor advisor neighbor neighbour partner contact \
                 spouse mother father winner loser buyer seller payer lender borrower home away \
                 left right first second input output ref reference prev previous next predecessor \
                 successor upstream downstream other similar duplicate synonym match link peer \
                 reply dependency prerequisite node vertex follows following referrer counterparty \
                 ego alter prey pre white pickup departure query row sink begin stop \
                 von nach quelle ziel van naar vers cible desde destino destinazione"
            }
        }
    }

    pub fn has_word(self, word: &str) -> bool {
        self.words().split(' ').any(|entry| entry == word)
    }

    pub fn match_name(self, name: &str) -> Option<NameMatch> {
        let parts = split_words(name);
        self.match_words(&parts, &parts.concat())
    }

    fn match_words(self, parts: &[String], whole: &str) -> Option<NameMatch> {
        let words = || self.words().split(' ');
        let has_word = |word: &str| {
            let is_pair = |pair: &[String]| word.strip_prefix(&pair[0]) == Some(&pair[1]);
            // `adj_p_value` has the word `pvalue`, and `total_costs` the word `cost`.
            let is_variant = || {
                parts.windows(2).any(is_pair)
                    || parts.iter().any(|part| part.strip_suffix('s') == Some(word))
            };
            parts.iter().any(|part| part == word)
                || (matches!(self, Self::Cost | Self::Inverse) && is_variant())
        };
        let part = || words().position(has_word);
        words()
            .position(|word| word == whole)
            .map(NameMatch::Whole)
            .or_else(|| part().map(NameMatch::Part))
    }
}

/// The best match of `cell`, in part or as a whole, with a known column name.
pub(super) fn match_known_name(cell: &str) -> Option<NameMatch> {
    let parts = (cell.len() <= 40 && !cell.starts_with('@')).then(|| split_words(cell))?;
    let whole = parts.concat();
    Role::HEADER_ROLES.iter().filter_map(|role| role.match_words(&parts, &whole)).min()
}

/// Whether every word of `cell` is common in column names, as in `author` or `reply_to_user`.
pub(super) fn is_schema_name(cell: &str) -> bool {
    let roles = Role::HEADER_ROLES.into_iter().chain([Role::Entity, Role::Endpoint]);
    let is_known = |word: &String| roles.clone().any(|role| role.has_word(word));
    let words = if cell.starts_with(char::is_alphabetic) { split_words(cell) } else { Vec::new() };
    !words.is_empty() && words.iter().all(is_known)
}

/// Whether `name` is a distance or statistic, for which larger does not mean more similar.
pub(crate) fn is_cost_name(name: &str) -> bool {
    [Role::Cost, Role::Inverse].iter().any(|role| role.match_name(name).is_some())
}

/// The number of `cells` that are, as a whole, known column names.
pub(super) fn count_known_names(cells: &[String]) -> usize {
    cells.iter().filter(|cell| matches!(match_known_name(cell), Some(NameMatch::Whole(_)))).count()
}

/// Whether `name` is generated, like R's `V3`, pandas' `2` and Spark's `_c2`.
pub(crate) fn is_placeholder(name: &str) -> bool {
    let name = split_words(name).concat();
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    stem.len() < name.len()
        && ["", "v", "x", "c", "f", "col", "column", "var", "field"].contains(&stem)
}

/// The words of `FromNodeId`, `:START_ID` or `edge weight (kg)`, in lower case.
pub(crate) fn split_words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for letter in name.chars() {
        if letter.is_alphanumeric() {
            match words.last_mut() {
                Some(word)
                    if previous.is_alphanumeric()
                        && !(previous.is_lowercase() && letter.is_uppercase()) =>
                {
                    word.extend(letter.to_lowercase());
                }
                _ => words.push(letter.to_lowercase().collect()),
            }
        }
        previous = letter;
    }
    words
}
