"""The tokens and the syntax tree of an expression, and errors with a position in its text."""

import ast
import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cached_property
from itertools import accumulate
from math import isfinite
from typing import NamedTuple

from dnnate_core.errors import InputError
from dnnate_core.formatting import quote_value

MAX_LENGTH = 2000
MAX_BRACKET_DEPTH = 20
MAX_TREE_DEPTH = 80  # Each term of a sum adds one level.

KEYWORDS = ("and", "or", "not", "in", "if", "else")
# The spellings of R and pandas. They are replaced before parsing, so they take the precedence that users expect.
OPERATOR_SYNONYMS = {"^": "**", "&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not"}
_IDENTIFIER = r"[^\W\d]\w*"
_TOKEN_PATTERN = re.compile(
    rf"""(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<operator>(?:{"|".join(KEYWORDS)})\b | \*\* | // | [<>=!]= | && | \|\| | [-+*/%^&|!~<>(),\[\]])
    | (?P<name>{_IDENTIFIER} | `(?:[^`]|``)+`)
    | (?P<text>"[^"]*" | '[^']*')
    | (?P<invalid>\S)""",
    re.VERBOSE,
)
_CHARACTER_HINTS = {"=": "use == to compare values."} | dict.fromkeys("\"'`", "this quote is never closed.")


class ExpressionErrorCode(StrEnum):
    SYNTAX = auto()
    LIMIT = auto()
    UNKNOWN_NAME = auto()
    ARGUMENTS = auto()
    TYPE = auto()
    NOT_FINITE = auto()


class ExpressionError(InputError):
    """An expression is invalid. `reason` concerns `text[start:end]`, and `label` names the expression."""

    def __init__(self, code: ExpressionErrorCode, reason: str, label: str, text: str, start: int, end: int) -> None:
        super().__init__(code, reason, label, text, start, end)
        self.code, self.reason, self.label, self.text, self.start, self.end = code, reason, label, text, start, end

    def __str__(self) -> str:
        excerpt = self.text[self.start : self.end]
        position = f"character {self.start + 1} ({quote_value(excerpt, 40)})" if excerpt else "the end"
        return f"In {self.label}, at {position}: {self.reason}"

    def format_pointer(self, context_length: int = 30) -> str:
        """Return two lines for a monospaced font: the text around the error, and carets under the error."""
        first, end = max(0, self.start - context_length), min(self.end, self.start + context_length)
        line = "".join(char if char.isprintable() else " " for char in self.text[first : end + context_length])
        return f"{line}\n{' ' * (self.start - first)}{'^' * max(1, end - self.start)}"


class TokenKind(StrEnum):
    NUMBER = auto()
    OPERATOR = auto()
    NAME = auto()
    TEXT = auto()
    INVALID = auto()


class Token(NamedTuple):
    """`value` has no quotes, and a number's is in its shortest form."""

    kind: TokenKind
    value: str
    start: int
    end: int

    def format(self) -> str:
        if self.kind is TokenKind.TEXT:
            return f'"{self.value}"' if "'" in self.value else f"'{self.value}'"
        return quote_name(self.value) if self.kind is TokenKind.NAME else self.value


def quote_name(name: str) -> str:
    """Return `name` as an expression refers to it: in backticks, unless it is an identifier."""
    if re.fullmatch(_IDENTIFIER, name) and name not in KEYWORDS:
        return name
    return f"`{name.replace('`', '``')}`"


@dataclass(frozen=True)
class Source:
    """The `text` of an expression. In its tree, every name and literal is a placeholder for the token at an index."""

    text: str
    label: str

    @cached_property
    def tokens(self) -> list[Token]:
        if len(self.text) > MAX_LENGTH:
            reason = f"an expression can have up to {MAX_LENGTH:,} characters, not {len(self.text):,}."
            raise self.create_error(ExpressionErrorCode.LIMIT, reason, MAX_LENGTH, MAX_LENGTH + 1)
        tokens = [self._convert_match(match) for match in _TOKEN_PATTERN.finditer(self.text)]
        self._check_brackets(tokens)
        return tokens

    @cached_property
    def tree(self) -> ast.expr:
        try:
            tree = ast.parse(" ".join(self._python_words), mode="eval").body
        except SyntaxError as error:
            start, end = self._locate_syntax_error(error)
            reason = "a value or an operator is missing or misplaced."
            raise self.create_error(ExpressionErrorCode.SYNTAX, reason, start, end) from None
        except MemoryError, RecursionError:  # The parser's own limits on depth.
            reason = "operations are nested too deeply."
            raise self.create_error(ExpressionErrorCode.LIMIT, reason, 0, len(self.text)) from None
        level = [tree]
        for _ in range(MAX_TREE_DEPTH):
            level = [child for node in level for child in list_children(node)]
        if level:
            reason = f"operations can be nested or chained up to {MAX_TREE_DEPTH} deep."
            raise self.create_error(ExpressionErrorCode.LIMIT, reason, *self.get_span(level[0]))
        return tree

    def format_canonical(self) -> str:
        """Return the text with standard spaces, numbers, quotes and operators, and without redundant parentheses."""
        return re.sub(r"_(\d+)", lambda match: self.tokens[int(match[1])].format(), ast.unparse(self.tree))

    def get_token(self, placeholder: ast.Name) -> Token:
        return self.tokens[int(placeholder.id[1:])]

    def get_span(self, node: ast.expr) -> tuple[int, int]:
        """Return the start and the end of `node` in `text`."""
        first, last = bisect_left(self._offsets, node.col_offset), bisect_left(self._offsets, node.end_col_offset or 0)
        return self.tokens[first].start, self.tokens[last - 1].end

    def create_error(self, code: ExpressionErrorCode, reason: str, start: int, end: int) -> ExpressionError:
        return ExpressionError(code, reason, self.label, self.text, start, end)

    @cached_property
    def _python_words(self) -> list[str]:
        return [token.value if token.kind is TokenKind.OPERATOR else f"_{i}" for i, token in enumerate(self.tokens)]

    @cached_property
    def _offsets(self) -> list[int]:
        """The offset of each token in the text that Python parses, followed by that of its end."""
        return list(accumulate((len(word) + 1 for word in self._python_words), initial=0))

    def _locate_syntax_error(self, error: SyntaxError) -> tuple[int, int]:
        # The offset starts at 1, and is 0 if the input ended early.
        index = bisect_right(self._offsets, error.offset) - 1 if error.offset else len(self.tokens)
        if index >= len(self.tokens):
            return len(self.text), len(self.text)
        return self.tokens[index].start, self.tokens[index].end

    def _convert_match(self, match: re.Match[str]) -> Token:
        kind, value = TokenKind(str(match.lastgroup)), match[0]
        if kind is TokenKind.INVALID:
            reason = _CHARACTER_HINTS.get(value, "this character is not allowed.")
            raise self.create_error(ExpressionErrorCode.SYNTAX, reason, *match.span())
        if kind is TokenKind.NUMBER:
            if not isfinite(float(value)):
                raise self.create_error(ExpressionErrorCode.NOT_FINITE, "this number is too large.", *match.span())
            value = repr(float(value)).removesuffix(".0")
        elif kind is TokenKind.OPERATOR:
            value = OPERATOR_SYNONYMS.get(value, value)
        elif kind is TokenKind.TEXT:
            value = value[1:-1]
        elif value.startswith("`"):
            value = value[1:-1].replace("``", "`")
        return Token(kind, value, *match.span())

    def _check_brackets(self, tokens: list[Token]) -> None:
        open_brackets = []
        for token in (token for token in tokens if token.kind is TokenKind.OPERATOR):
            if token.value in ("(", "["):
                open_brackets.append(token)
            elif open_brackets and open_brackets[-1].value + token.value in ("()", "[]"):
                open_brackets.pop()
            elif token.value in (")", "]"):
                reason = "this bracket has no matching opening bracket."
                raise self.create_error(ExpressionErrorCode.SYNTAX, reason, token.start, token.end)
            if len(open_brackets) > MAX_BRACKET_DEPTH:
                reason = f"brackets can be nested up to {MAX_BRACKET_DEPTH} deep."
                raise self.create_error(ExpressionErrorCode.LIMIT, reason, token.start, token.end)
        if open_brackets:
            token = open_brackets[-1]
            raise self.create_error(ExpressionErrorCode.SYNTAX, "this bracket is never closed.", token.start, token.end)


def list_children(node: ast.expr) -> list[ast.expr]:
    """Return the operands of `node`. Those of a call are its arguments."""
    if isinstance(node, ast.Call):
        return node.args
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
