from tests.bench.conftest import empty_database, lab  # noqa: F401
