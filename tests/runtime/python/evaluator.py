"""Makes new stacks without end in a mutual recursion, and leaks at its bottom from halfway on."""
import random

KEPT = []


def add(depth):
    return [evaluate(depth - 1), str(depth) * 9]


def multiply(depth):
    return (evaluate(depth - 1), str(depth) * 20)


def negate(depth):
    return {"of": evaluate(depth - 1)}


def audit():
    KEPT.append(bytes(4000))


def evaluate(depth):
    if depth:
        return random.choice((add, multiply, negate))(depth)
    return is_leaking and audit()


random.seed(1)
for count in range(6000):
    is_leaking = count >= 3000
    evaluate(30)
