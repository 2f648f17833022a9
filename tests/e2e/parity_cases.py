"""The queries in parity/, and their results in Spark."""

import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

PARITY_DIRECTORY = Path(__file__).parent / "parity"
HIVE_CLASSES = {
    "add_months": "generic.GenericUDFAddMonths",
    "array_contains": "generic.GenericUDFArrayContains",
    "boolean": "UDFToBoolean",
    "equal": "generic.GenericUDFOPEqual",
    "greater": "generic.GenericUDFOPGreaterThan",
    "greatest": "generic.GenericUDFGreatest",
    "hour": "UDFHour",
    "initcap": "generic.GenericUDFInitCap",
    "last_day": "generic.GenericUDFLastDay",
    "least": "generic.GenericUDFLeast",
    "log": "UDFLog",
    "lpad": "generic.GenericUDFLpad",
    "minute": "UDFMinute",
    "rpad": "generic.GenericUDFRpad",
    "second": "UDFSecond",
    "sign": "UDFSign",
    "sqrt": "UDFSqrt",
    "string": "UDFToString",
    "substr": "UDFSubstr",
    "to_date": "generic.GenericUDFDate",
    "trunc": "generic.GenericUDFTrunc",
}
SEPARATOR = "next query"


@dataclass(frozen=True)
class Case:
    name: str
    query: str
    spark_query: str

    @property
    def is_ordered(self):
        outermost = self.query
        while (stripped := re.sub(r"\([^()]*\)", "", outermost)) != outermost:
            outermost = stripped
        return re.search(r"(ORDER|SORT|CLUSTER) BY", outermost) is not None


def read_statements(path):
    """Splits `path` at each semicolon that ends a line, and drops whole-line comments."""
    text = re.sub(r"(?m)^--.*", "", path.read_text())
    return [statement.strip() for statement in text.split(";\n") if statement.strip()]


def read_cases():
    for path in sorted(set(PARITY_DIRECTORY.glob("*.hql")) - {PARITY_DIRECTORY / "tables.hql"}):
        for number, statement in enumerate(read_statements(path), start=1):
            query, _, spark_query = statement.partition("\nSpark: ")
            yield Case(f"{path.stem}-{number}", query, spark_query or query)


TABLES = dict(statement.split(": ", 1) for statement in read_statements(PARITY_DIRECTORY / "tables.hql"))
CASES = list(read_cases())


def run_in_spark(cluster, cases):
    """Returns the rows of each case as text, from a single spark-sql process."""
    script = [f"CREATE TEMPORARY VIEW {name} AS {query}" for name, query in TABLES.items()]
    for name, java_class in HIVE_CLASSES.items():
        script.append(
            f"CREATE TEMPORARY FUNCTION hive_{name} AS 'org.apache.hadoop.hive.ql.udf.{java_class}'"
        )
    for case in cases:
        script += [f"SELECT '{SEPARATOR}'", case.spark_query]
    path = cluster.directory / "parity.hql"
    path.write_text(";\n".join(script) + ";\n")
    command = [cluster.exec_path, "-S", "-f", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return {
        case: parse_rows(text)
        for case, text in zip(cases, result.stdout.split(SEPARATOR + "\n")[1:], strict=True)
    }


def parse_rows(text):
    return [line.split("\t") for line in text.split("\n")[:-1]]


def is_same_value(actual, expected):
    """Compares text exactly, except for the last bits of a double with more than 15 characters."""
    long_double = r"-?\d+\.\d+(E-?\d+)?"
    if (
        re.fullmatch(long_double, actual)
        and re.fullmatch(long_double, expected)
        and len(max(actual, expected, key=len)) > 15
    ):
        return math.isclose(float(actual), float(expected), rel_tol=1e-14)
    return actual == expected


def find_differences(case, actual, expected):
    """Returns the pairs of rows that differ."""
    if not case.is_ordered:
        actual, expected = sorted(actual), sorted(expected)
    if [len(row) for row in actual] != [len(row) for row in expected]:
        return [(actual, expected)]
    row_pairs = zip(actual, expected, strict=True)
    return [(a, b) for a, b in row_pairs if not all(map(is_same_value, a, b, strict=True))]
