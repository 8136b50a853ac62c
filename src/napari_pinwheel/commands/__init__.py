"""One module for each command. They import the heavy libraries only when run, so that help is quick."""
