"""What the package knows of sentiment and of languages. README.md beside this file describes it."""
