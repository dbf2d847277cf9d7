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
---@field lastTurn? { outcome: string }
---@field turnKind? "message"|"shell"|"compact"
---@field activity? string
---@field heldElsewhere boolean
---@field queue { id: string, title: string, steer: boolean }[]
---@field provider? string
---@field autoCompaction? boolean
---@field usage? { input: integer, output: integer, cacheRead: integer, cacheWrite: integer, cost: number }
---@field statuses { key: string, text: string }[]
---@field widgets AgentWorkbench.Widget[]
---@field model? string
---@field thinking? string
---@field contextTokens? integer
---@field contextWindow? integer
---@field problem? string
---@field worktree? { branch: string, origin: string }
---@field overlaps? string[]
---@field updatedAt integer

---@alias AgentWorkbench.Widget { key: string, lines: string[], below: boolean }
---@alias AgentWorkbench.Attachment { blob: string, mimeType: string, label: string }
---@alias AgentWorkbench.Draft { text: string, attachments: AgentWorkbench.Attachment[] }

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
---@field at? integer

---@class AgentWorkbench.WorksheetLine: AgentWorkbench.Line
---@field continued? boolean
---@field cell? { id: integer, cwd: string, rows: integer, entered: boolean, running: boolean, note: string, style: string }

---@class AgentWorkbench.WorksheetInfo
---@field id string
---@field cwd string
---@field shell? string
---@field terminal? string
---@field runningSince? integer
---@field fullScreen boolean
---@field hidden boolean
---@field problem? string

---@class AgentWorkbench.Splice
---@field at integer
---@field remove integer
---@field all? boolean
---@field lines AgentWorkbench.Line[]

---@alias AgentWorkbench.Callback fun(result: any, problem?: string)
