-- Holds the table that was given to `setup`. It is apart from config.lua so that start-up need not load the schema.
return { given = {} }
