---@meta
-- What the daemon sends. src/protocol is the authority.

---@class AgentWorkbench.Session
---@field id string
---@field cwd string
---@field roots { path: string, primary: boolean, available: boolean }[]
---@field preset "read-only"|"ask"|"accept-edits"|"auto"
---@field status "working"|"attention"|"idle"|"interrupted"|"stopped"
---@field name? string
---@field title string
---@field live boolean
---@field shown boolean
---@field unread boolean
---@field turns integer
---@field turnStartedAt? integer
---@field queue string[]
---@field model? string
---@field thinking? string
---@field contextTokens? integer
---@field contextWindow? integer
---@field problem? string
---@field worktree? { branch: string }
---@field overlaps? string[]
---@field updatedAt integer

---@class AgentWorkbench.Request
---@field id string
---@field session string
---@field kind "edit"|"command"|"read"|"tool"|"trust"|"question"
---@field title string
---@field detail string
---@field path? string
---@field warning? string
---@field reasons? string[]
---@field sandbox? string
---@field offers? { session?: string, project?: string }
---@field form? "select"|"confirm"|"input"|"editor"
---@field options? string[]
---@field problem? string

---@class AgentWorkbench.ChangedFile
---@field path string
---@field oldPath? string
---@field status "added"|"modified"|"deleted"|"renamed"
---@field size string
---@field binary boolean
---@field large boolean
---@field link boolean
---@field mode? string
---@field uncertain boolean

---@class AgentWorkbench.ReviewFiles
---@field title string
---@field files AgentWorkbench.ChangedFile[]
---@field uncaptured { path?: string, reason: string }[]

---@class AgentWorkbench.Line
---@field text string
---@field spans? [integer, integer, string, string?][]
---@field fill? string
---@field fold? string

---@class AgentWorkbench.Splice
---@field at integer
---@field remove integer
---@field all? boolean
---@field lines AgentWorkbench.Line[]

---@alias AgentWorkbench.Callback fun(result: any, problem?: string)
