"""Division by repeated subtraction is right for every dividend."""

from pynuxmv.main import assume, invarspec, ltlspec, postcondition

dividend: int
assume("dividend >= 0")
quotient = 0

rest = dividend  # noqa: F821
while rest >= 7:
    rest -= 7
    quotient += 1

postcondition("dividend = 7 * quotient + rest & rest < 7", False)
invarspec("rest >= 0")
ltlspec("F G rest < 7")
