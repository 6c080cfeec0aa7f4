import unittest

from slugs import slugify


class Slugs(unittest.TestCase):
    def test_joins_words(self):
        self.assertEqual(slugify("hello world"), "hello-world")

    def test_is_lower_case(self):
        self.assertEqual(slugify("Hello World"), "hello-world")

    def test_drops_punctuation(self):
        self.assertEqual(slugify("what now?"), "what-now")
