"""Safe evaluation of users' expressions over NumPy arrays, such as `2 * (age > 50) + log(income)`.

Expressions are untrusted. Python's parser sees only whitelisted operators and placeholders, and simpleeval walks the
tree with whitelisted nodes and functions. Every number is a float, so each operation has a bounded cost for each row.
"""

from dnnate_core.expressions.expression import Expression, parse_expression
from dnnate_core.expressions.functions import FUNCTIONS, Function
from dnnate_core.expressions.syntax import ExpressionError, ExpressionErrorCode, quote_name

__all__ = [
    "FUNCTIONS",
    "Expression",
    "ExpressionError",
    "ExpressionErrorCode",
    "Function",
    "parse_expression",
    "quote_name",
]
