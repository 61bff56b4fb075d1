"""Data frames, Parquet and columns of edges follow the rules for files."""

import pandas as pd
import propagraph as pg
import pyarrow as pa
import pytest


@pytest.fixture(params=["pandas", "arrow", "parquet", "csv"])
def read_table(request, tmp_path):
    def read(columns, **options):
        frame, path = pd.DataFrame(columns), tmp_path / f"edges.{request.param}"
        if request.param in ("pandas", "arrow"):
            table = frame if request.param == "pandas" else pa.table(frame)
            return pg.Graph.from_table(table, **options)
        getattr(frame, f"to_{request.param}")(path, index=False)
        return pg.Graph.read(path, **options)

    return read


@pytest.mark.parametrize("names", [("V1", "V2", "V3"), ("source", "relation", "target")])
def test_a_relation_is_not_a_node(read_table, names):
    graph = read_table(dict(zip(names, (list("abc"), ["pp"] * 3, list("bcd")), strict=True)))
    assert graph == pg.Graph.from_edges(list("abc"), list("bcd"))


def test_two_id_spaces_are_not_merged(read_table):
    ratings = {"userId": [1, 2], "movieId": [2, 3]}
    with pytest.raises(ValueError, match="different kinds of node.*source_column"):
        read_table(ratings)
    assert read_table(ratings, source_column=1, target_column=2).node_count == 3
    assert read_table({"userId": ["u1", "u2"], "movieId": ["m2", "m3"]}).node_count == 4
    assert read_table({"follower_id": [1, 2], "followee_id": [2, 3]}).node_count == 3


@pytest.mark.parametrize("token", ["NA", "NULL", "\\N", "nan"])
def test_a_missing_value_is_not_a_node(read_table, token):
    with pytest.raises(ValueError, match="missing value"):
        read_table({"from": ["1", "2", "3"], "to": ["2", token, token]})
    assert read_table({"from": ["ZA", "BW"], "to": ["NA", "NA"]}).node_count == 3


def test_named_columns_of_from_edges():
    frame = pd.DataFrame({"userId": [1, 2], "movieId": [2, 3]})
    with pytest.raises(ValueError, match="the id 2 is in both columns"):
        pg.Graph.from_edges(frame.userId, frame.movieId)
    assert pg.Graph.from_edges(frame.userId, frame.movieId + 10).node_count == 4
    with pytest.raises(ValueError, match="row 1 of the edges has the missing value 'NA'"):
        pg.Graph.from_edges([1, 2], [2, "NA"])
    assert pg.Graph.from_edges([1, 2], [2, "NA"], nodes=[1, 2, "NA"]).edge_count == 2


def test_a_p_value_is_a_weight_only_on_request(read_table):
    columns = {"source": ["a", "b"], "target": ["b", "c"], "p_value": [0.5, 0.25]}
    assert not read_table(columns).is_weighted
    assert read_table(columns, weight_column="p_value").edges()[2].tolist() == [0.5, 0.25]


def test_undirected_repeats_add_up(read_table):
    columns = {"Source": [1, 2], "Target": [2, 1], "Type": ["Undirected"] * 2, "Weight": [1, 2]}
    assert read_table(columns).edges()[2].tolist() == [3]


def test_parquet_shards_are_aligned_by_column_name(tmp_path):
    paths = [tmp_path / "0.parquet", tmp_path / "1.parquet"]
    pd.DataFrame({"source": [1], "target": [2], "weight": [5]}).to_parquet(paths[0])
    pd.DataFrame({"weight": [0.5], "target": [3], "source": [2]}).to_parquet(paths[1])
    assert pg.Graph.read(paths) == pg.Graph.from_edges([1, 2], [2, 3], [5, 0.5])
    pd.DataFrame({"source": [2], "target": [3]}).to_parquet(paths[1])
    with pytest.raises(ValueError, match="the same columns"):
        pg.Graph.read(paths)


@pytest.mark.parametrize("name", ["out.parquet.gz", "out.xlsx", "out.json"])
def test_an_unsupported_output_extension_is_rejected(name, tmp_path):
    graph = pg.Graph.from_edges([1], [2])
    graph.write(tmp_path / "edges.csv")
    with pytest.raises(ValueError, match=name.split(".")[1]):
        graph.write(tmp_path / name)
    with pytest.raises(ValueError, match=name.split(".")[1]):
        pg.convert(tmp_path / "edges.csv", tmp_path / name)
    assert not (tmp_path / name).exists()
