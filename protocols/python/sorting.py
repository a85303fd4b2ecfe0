"""Only the code between the markers is checked; the rest can be any Python."""

from pynuxmv.main import end_nuxmv, postcondition, start_nuxmv


def sort(items: list[int]) -> None:
    for end in range(len(items) - 1, 0, -1):
        for i in range(end):
            if items[i] > items[i + 1]:
                items[i], items[i + 1] = items[i + 1], items[i]


start_nuxmv()
a: int
b: int
c: int
numbers = [a, b, c]  # noqa: F821
sort(numbers)
postcondition("numbers[0] <= numbers[1] & numbers[1] <= numbers[2]", False)
postcondition("numbers[0] = min(a, b, c)", True)
end_nuxmv()

print(numbers)
