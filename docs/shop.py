"""The README's example: a Flask service that never forgets a visitor."""
import flask

app = flask.Flask(__name__)
SESSIONS = {}


class Session:
    def __init__(self, user):
        self.user = user
        self.pages = []


@app.route("/visit/<user>")
def visit(user):
    session = SESSIONS.setdefault(user, Session(user))
    page = f"<li>An offer for {user}</li>" * 1500
    session.pages.append(page)
    return page
