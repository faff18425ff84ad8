-- For wrk, run by measure.py with one thread: posts args[1], and counts the answers against the hash args[2].
-- Each connection pauses for args[3] milliseconds before each request.

local worker

function setup(thread)
  worker = thread
end

function init(args)
  wrk.method, wrk.body, expected = "POST", args[1], args[2]
  correct, refused, wrong = 0, 0, 0
  local pause = tonumber(args[3])
  if pause > 0 then
    delay = function() return pause end
  end
end

function response(status, headers, body)
  if status == 200 and body == expected then
    correct = correct + 1
  elseif status == 503 and headers["Retry-After"] then
    refused = refused + 1
  else
    wrong = wrong + 1
  end
end

function done(summary)
  for _, name in ipairs({"correct", "refused", "wrong"}) do
    print(("count %s %d"):format(name, worker:get(name)))
  end
  local errors = summary.errors
  print(("count socket_errors %d"):format(errors.connect + errors.read + errors.write + errors.timeout))
end
