-- What each scenario in lsp.rs can call. A failed assertion ends Neovim with a status of 1.

---@type {type: integer, message: string}[]
local messages = {}
for _, method in ipairs({ "window/showMessage", "window/logMessage" }) do
  vim.lsp.handlers[method] = function(_, message) table.insert(messages, message) end
end

---@param what string
---@param condition fun(): boolean
local function wait_for(what, condition)
  assert(vim.wait(90000, condition, 10), what .. vim.inspect({ messages, vim.diagnostic.get() }))
end

---@param path string
function Open(path)
  vim.cmd.edit(vim.fn.fnameescape(path))
  wait_for("no server", function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
end

--- Waits for a message that holds these words, and returns its type.
---@param words string
---@return integer
function Told(words)
  local found
  wait_for("not told: " .. words, function()
    found = vim.iter(messages):find(function(told) return told.message:find(words, 1, true) ~= nil end)
    return found ~= nil
  end)
  messages = {}
  return found.type
end

--- Waits until the diagnostics underline just this text, each as `LINE:TEXT`.
---@param expected string[]
function Underlined(expected)
  wait_for("not underlined: " .. vim.inspect(expected), function()
    local underlined = vim.tbl_map(function(one)
      local lines = vim.api.nvim_buf_get_lines(0, one.lnum, one.lnum + 1, false)
      return (one.lnum + 1) .. ":" .. (lines[1] or ""):sub(one.col + 1, one.end_col)
    end, vim.diagnostic.get(0))
    return vim.deep_equal(underlined, expected)
  end)
end

--- Runs the code action at the cursor whose title holds these words.
---@param words string
function Act(words)
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title:find(words, 1, true) ~= nil end })
end
