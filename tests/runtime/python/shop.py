"""A Flask service with two leaks and a view that keeps nothing."""
import flask
import numpy

application = flask.Flask(__name__)
CACHE = {}
HISTORY = []


@application.route("/item/<number>")
def item(number):
    CACHE[number] = [{"id": i} for i in range(1000)]
    return "item"


@application.route("/score/<number>")
def score(number):
    HISTORY.append(numpy.ones(20000))
    return "score"


@application.route("/page/<number>")
def page(number):
    return str(len([{"row": i} for i in range(3000)]))
