# Sourced from the repository root. Unless PROPAGRAPH_PYTHON is set, installs the peers and the
# Python package under target/, and sets it to that interpreter.
if [[ -z "${PROPAGRAPH_PYTHON:-}" ]]; then
    export PROPAGRAPH_PYTHON=$PWD/target/peers/bin/python
    [[ -x "$PROPAGRAPH_PYTHON" ]] || python3 -m venv target/peers
    "$PROPAGRAPH_PYTHON" -m pip install --quiet -r benches/peers/requirements.txt ./python >&2
fi

run_python() {
    # These variables would force OpenBLAS to use an older, slower kernel.
    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE "$PROPAGRAPH_PYTHON" "$@"
}
