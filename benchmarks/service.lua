-- For wrk: request the paths in a file from a given offset, replacing each @ with a random word.
local paths, index = {}, 0

function init(arguments)
  for line in io.lines(arguments[1]) do paths[#paths + 1] = line end
  index = tonumber(arguments[2])
  math.randomseed(os.time())
end

local function generate_word()
  local letters = {}
  for position = 1, 9 do letters[position] = string.char(math.random(97, 122)) end
  return table.concat(letters)
end

function request()
  index = index % #paths + 1
  local path = paths[index]
  if path:find("@", 1, true) then path = path:gsub("@", generate_word) end
  return "GET " .. path .. " HTTP/1.1\r\nHost: localhost\r\n\r\n"
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('\n[%d, %f, %f, %d]\n', summary.requests, summary.duration / 1e6,
    latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
