"""The built-ins, by the reference's headings. They hold no numerics, and import models only when called."""
