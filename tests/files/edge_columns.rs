//! Which cells of an edge list are nodes and weights.

use propagraph::io::{ReadOptions, TableColumns, TableSample};

use crate::common::assert_error_contains;
use crate::{
    assert_all_read_as, assert_all_rejected, build_options, format_edges, parse_graph,
    parse_graph_with, parse_with_columns,
};

/// More rows than format detection reads, followed by `last_row`.
fn append_to_long_file(prefix: &str, last_row: &str) -> String {
    let rows = (10..5000).map(|row| format!("{prefix}{row} {prefix}{}\n", row / 2));
    rows.collect::<String>() + last_row + "\n" + &format!("{prefix}1 {prefix}2\n").repeat(9)
}

fn choose_columns(header: &[&str]) -> TableColumns {
    TableSample::new(header, Vec::new()).choose_columns(&ReadOptions::default()).unwrap()
}

#[test]
fn relation_column_is_not_an_endpoint() {
    assert_all_read_as(
        "a-b b-c",
        &[
            "a pp b\nb pp c\n",
            "a\tinteracts with\tb\nb\tinteracts with\tc\n",
            "a -> b\nb -> c\n",
            "pp,a,b\npp,b,c\n",
            "subject,predicate,object\na,likes,b\nb,knows,c\n",
            "subject,verb,object\na,likes,b\nb,likes,c\n",
            "s,p,o\na,likes,b\nb,likes,c\n",
            "head\trelation\ttail\na\tlikes\tb\nb\tknows\tc\n",
            "source,interaction,partner\na,pp,b\nb,pd,c\n",
            "regulator,effect,target\na,up,b\nb,up,c\n",
            "gene1,type,gene2\na,pp,b\nb,pp,c\n",
            "protein_a,evidence,protein_b\na,y2h,b\nb,coip,c\n",
            "V1,V2,V3\na,pp,b\nb,pp,c\n",
        ],
    );
    assert_all_read_as("a-b:0.5 b-c:2", &["a pp b 0.5\nb pp c 2\n"]);
    let sif = parse_graph_with("genes.sif", "1 pp 2\n3 pd 4\n", &ReadOptions::default());
    assert_eq!(format_edges(&sif.unwrap()), "1-2 3-4");
    let header = ["subject", "predicate", "object"];
    assert_eq!(choose_columns(&header).ends, [0, 2]);
}

#[test]
fn ambiguous_relation_column_is_rejected() {
    for file in ["a pp b\nc pp d\n", "a,likes,b\nc,knows,d\n"] {
        assert_error_contains(parse_graph(file), &["--source-column", "1 and 3"]);
        assert_eq!(parse_with_columns(file, "1", "3").unwrap(), "a-b c-d");
    }
    assert_all_rejected(
        &["--source-column 1 --target-column 3"],
        &["1 pp 2\n3 pp 4\n", "1 pp 2\n2 pd 3\n", "1 0 2\n2 0 3\n3 0 1\n"],
    );
    assert_all_rejected(&["--source-column 2 --target-column 3"], &["e 1 2\ne 2 3\n"]);
    assert_all_rejected(&["--weight-column 2"], &["a 1 b\nb 1 c\n"]);
    assert_all_read_as("a-hub:2 b-hub:3", &["a hub 2\nb hub 3\n"]);
    assert_all_read_as("0-1:5 0-2:6 0-3:7", &["1 0 5\n2 0 6\n3 0 7\n", "0 1 5\n0 2 6\n0 3 7\n"]);
}

#[test]
fn adjacency_lists_are_rejected() {
    let (late_integer, late_name) =
        (append_to_long_file("", "3 4 5"), append_to_long_file("n", "a b c"));
    let files = [
        "a;b;c\nb;d\n",
        "a b\nb c d e\n",
        "a,b,c\nb,c,d\n",
        "a b c\nc d e\n",
        "a pp b c\nb pp d\n",
        "1 2 3\n2 4\n",
        "1,2,3\n2,4\n",
        "1 2 3 4\n2 3\n",
        "a: b\nb: c\n",
        "a\tb,c\nb\td\n",
        "node,neighbours\n1,\"[2, 3]\"\n2,[3]\n",
        "node,n1,n2\na,b,c\nb,c,d\n",
        "id,neighbor_1,neighbor_2\n1,2,3\n2,3,4\n",
        "source,target1,target2\n1,2,3\n2,3,4\n",
        &late_integer,
        &late_name,
    ];
    assert_all_rejected(&["adjacency list", "one edge a row"], &files);
    let unweighted = build_options(|options| options.unweighted = true);
    for file in files {
        assert_error_contains(parse_graph_with("edges", file, &unweighted), &["adjacency list"]);
    }
}

#[test]
fn attributes_and_optional_weights_are_not_neighbours() {
    assert_all_read_as(
        "a-b a-c b-c",
        &[
            "a,b,friend\nb,c,enemy\nc,a,friend\n",
            "a,b,2024-01-01\nb,c,2024-01-02\nc,a,2024-01-03\n",
            "from,to,via\na,b,c\nb,c,a\nc,a\n",
        ],
    );
    assert_all_read_as("1-2 2-3", &["1,2,red\n2,3,blue\n"]);
    assert_all_read_as("a-b:3 b-c", &["a b 3\nb c\n"]);
    assert_all_read_as("Ann-Ann Lee Bo-Lee, Cy", &["Ann\tAnn Lee\nBo\tLee, Cy\n"]);
    let weighted = build_options(|options| options.weight_column = Some("3".into()));
    assert_eq!(
        format_edges(&parse_graph_with("edges", "1 2 3\n2 4\n", &weighted).unwrap()),
        "1-2:3 2-4"
    );
    assert_eq!(parse_with_columns("a;b;c\nb;d\n", "1", "2").unwrap(), "a-b b-d");
    assert!(
        format_edges(&parse_graph(append_to_long_file("", "3 4 0.5")).unwrap())
            .contains(" 3-4:0.5 ")
    );
}

#[test]
fn two_id_spaces_are_not_merged() {
    for header in [
        "userId,movieId",
        "user,item",
        "userid,itemid",
        "uid,iid",
        "Person.id,Tag.id",
        "src_user,dst_product",
        "ship_id,harbour_id",
        ":START_ID(Person),:END_ID(Tag)",
    ] {
        let file = format!("{header}\n1,2\n2,3\n");
        assert_error_contains(
            parse_graph(&file),
            &["\"2\" is in both", "--source-column and --target-column"],
        );
        assert_eq!(parse_with_columns(&file, "1", "2").unwrap(), "1-2 2-3");
        assert_all_read_as("1-7 2-7", &[&format!("{header}\n1,7\n2,7\n")]);
        let names: Vec<_> = header.split(',').collect();
        assert!(choose_columns(&names).id_spaces.is_some(), "{header}");
    }
    let rows: String = (0..500).map(|row| format!("u{row},m{row}\n")).collect();
    assert_all_rejected(
        &["different kinds"],
        &[
            &format!("user_id,movie_id\n{rows}x,u7\n"),
            "userId,movieId,rating,timestamp\n1,2,4.5,964982703\n",
            "# userId movieId rating\n1 2 5\n2 3 4\n",
        ],
    );
}

#[test]
fn any_two_unrelated_nouns_over_integers_are_two_id_spaces() {
    for header in ["ship,harbour", "listener,song", "customer_no,invoice_no", "user_id,listing_id"]
    {
        assert_error_contains(parse_graph(format!("{header}\n1,2\n2,3\n")), &["different kinds"]);
    }
    assert_all_read_as("a-b:2 b-c:3", &["airport,hub,weight\na,b,2\nb,c,3\n"]);
}

#[test]
fn a_row_of_entity_or_role_nouns_is_a_header_unless_they_recur() {
    let files = ["author,paper", "winner,loser", "package,dependency", "author,reply_to_user"];
    let files = files.map(|header| format!("{header}\na,b\nc,d\n"));
    assert_all_read_as("a-b c-d", &files.each_ref().map(String::as_str));
    assert_all_read_as("author-paper ink-paper", &["author,paper\npaper,ink\n"]);
}

#[test]
fn a_score_for_each_end_is_not_a_weight() {
    assert_all_read_as("a-b", &["source,target,source_score,target_score\na,b,3,0\n"]);
}

#[test]
fn two_roles_of_one_entity_share_an_id_space() {
    for header in [
        "follower_id,followee_id",
        "user_id,friend_id",
        "employee_id,manager_id",
        "paper_id,cited_paper_id",
        "author_id,coauthor_id",
        "caller_id,callee_id",
        "id,parent_id",
        "txId1,txId2",
        "user_id,referrer_id",
        "debtor_id,creditor_id",
        "PULocationID,DOLocationID",
        "ego,alter",
        "exporter,importer",
        "von,nach",
        "row,col",
        "qseqid,sseqid",
        "user_a,user_b",
        "fromid,toid",
        "Person.id,Person.id",
        ":START_ID(Person),:END_ID(Person)",
    ] {
        assert_all_read_as("1-2 2-3", &[&format!("{header}\n1,2\n2,3\n")]);
        let names: Vec<_> = header.split(',').collect();
        assert!(choose_columns(&names).id_spaces.is_none(), "{header}");
    }
}

#[test]
fn a_missing_value_is_not_a_node() {
    for null in ["NA", "NaN", "nan", "NULL", "null", "None", "N/A", "#N/A", "#REF!", "<NA>", "\\N"]
    {
        let files = [
            format!("from,to\n1,{null}\n2,{null}\n"),
            format!("from,to\n{null},1\n2,3\n"),
            format!("from,to\nann,{null}\nbo,cy\n"),
            format!("\"from\",\"to\"\n\"1\",\"{null}\"\n\"2\",\"3\"\n"),
        ];
        assert_all_rejected(&["line 2", "missing value"], &files.each_ref().map(String::as_str));
        let late = [
            append_to_long_file("", &format!("7 {null}")),
            append_to_long_file("n", &format!("n7 {null}")),
        ];
        assert_all_rejected(&["line 4991", "missing value"], &[&late[0], &late[1]]);
        assert_error_contains(parse_with_columns(&files[0], "from", "to"), &["missing value"]);
        assert_all_read_as(&format!("{null}-x"), &[&format!("from,to\nx,\"{null}\"\n")]);
    }
    assert_all_rejected(&["missing value"], &["1,2\n2,-\n", "1,2\n?,3\n"]);
    assert_all_rejected(&["missing value"], &["1,2\n2,unknown\n", "1,2\n3,(null)\n"]);
    assert_all_read_as("known-unknown", &["from,to\nknown,unknown\n"]);
    assert_all_rejected(&["blank", "--header"], &[",2,3\n2,3,1\n3,1,2\n", ",bo,2\nann,cy,3\n"]);
    assert_all_read_as("NA-ZA US-ZA", &["from,to\nZA,NA\nUS,ZA\n"]);
    assert_all_read_as("Cl-Na Nan-none", &["from,to\nNa,Cl\nNan,none\n"]);
    let words = parse_graph("good bad\n".repeat(500) + "null void\n").unwrap();
    assert_eq!(format_edges(&words), "bad-good:500 null-void");
}

#[test]
fn dissimilarity_column_is_not_a_weight() {
    let names = "p_value,P-Value,adj.P.Value,e-value,blast_e_value,q_value,FDR_score,rank_score,\
                 error_count,loss_value,distances_score,p.value";
    for name in names.split(',') {
        let file = format!("source,target,{name}\na,b,7\n");
        assert_all_read_as("a-b", &[&file]);
        assert_all_read_as("a-b:2", &[&format!("source,target,{name},score\na,b,7,2\n")]);
        let stated = build_options(|options| options.weight_column = Some(name.into()));
        assert_eq!(format_edges(&parse_graph_with("edges", &file, &stated).unwrap()), "a-b:7");
        assert_eq!(choose_columns(&["source", "target", name]).weight, None);
    }
    assert_all_read_as("1-2", &["# gene1 gene2 pvalue\n1 2 0.01\n", "#a\tb\trank\n1\t2\t7\n"]);
    for name in ["value", "edge_value", "combined_score", "call_count"] {
        assert_all_read_as("a-b:7", &[&format!("source,target,{name}\na,b,7\n")]);
    }
}

#[test]
fn both_directions_of_an_undirected_edge_are_summed() {
    let banner = "%%MatrixMarket matrix coordinate real";
    assert_all_read_as(
        "10-2:3",
        &[
            "% sym positive\n10 2 1 100\n2 10 2 200\n",
            &format!("% sym posweighted\n10 2 1\n2 10 1\n{}10 2 1\n", "5 5 1\n".repeat(9)),
            "Source,Target,Type,Weight\n10,2,Undirected,1\n2,10,Undirected,2\n",
            &format!("{banner} symmetric\n10 10 2\n10 2 1\n2 10 2\n"),
        ],
    );
    assert_all_read_as(
        "1-2:2",
        &[
            "% sym unweighted\n1 2\n2 1\n",
            "% asym positive\n1 2 1 100\n2 1 2 200\n",
            "Source,Target,Type,Weight\n1,2,Directed,1\n2,1,Directed,2\n",
            &format!("{banner} general\n2 2 2\n1 2 1\n2 1 2\n"),
        ],
    );
}
